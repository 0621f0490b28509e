# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/assign.yaml
cases:
  - name: the address comes from the team's row
    profile: prod
    input: &ticket {text: My parcel is late.}
    replies:
      choose: [{team: shipping}]
    expect:
      status: completed
      structured: {team: shipping, email: shipping@example.com}
      prompts:
        choose: "shipping: Late, lost or damaged parcels"

  - name: a team that is not in the file is repaired
    profile: dev
    input: *ticket
    replies:
      choose: [{team: logistics}, {team: shipping}]
    expect:
      structured: {team: shipping}
      usage: {model_calls: 2}

  - name: the front desk takes over when the repair fails too
    input: *ticket
    replies:
      choose: [{team: logistics}, {team: parcels}]
    expect:
      path: [choose, front_desk]
      structured: {email: help@example.com}
