# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/expense.yaml
cases:
  - name: the policy approves up to 100
    input: {purpose: Taxi, amount: 100}
    replies:
      policy.judge: [&covered {reason: It is travel., covered: true}]
    expect:
      path: [policy]
      structured: {approved: true, by: policy}

  - name: a manager decides on more
    input: {purpose: Train, amount: 240}
    replies:
      policy.judge: [*covered]
    answers:
      manager: [{approved: true}]
    expect:
      status: completed
      structured: {approved: true, by: manager}

  - name: without a finding the manager is told so
    input: {purpose: Train, amount: 20}
    replies:
      policy.judge: [Perhaps., Perhaps not.]
    expect:
      status: waiting
      waiting: [{text: "Approve 20 for “Train”? The policy could not be checked."}]

  - name: a week of silence is a no
    input: {purpose: Train, amount: 240}
    replies:
      policy.judge: [*covered]
    answers:
      manager: [{$timeout: true}]
    expect:
      status: degraded
      structured: {approved: false, by: manager}
      warnings: [Nobody answered in time]
