version: 1
input: ../schemas/ticket.yaml
steps:
  first:
    prompt: prompts/gone.md  # expect: missing-file
    output: {type: objekt}  # expect: bad-schema
    routes:
      - {when: output.kind == 'a', goto: secnod}  # expect: unknown-step
      - {when: output.kind == 'b', goto: third}
  second:
    set: "{{ state.a.b }} {{ steps.first.output.c }}"
  third:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.refund is defind, end: "{{ output.refund }}"}  # expect: unknown-name
      - {when: "output.kind = 'bug'", goto: fourth, with: {a: "{{ output.kind | }}"}}  # expect: syntax; syntax
  fourth:
    promt: {text: Classify.}  # expect: format
    outptu: ../schemas/verdict.yaml  # expect: format
    routes:
      - {when: output.kind == 'bug', end: "{{ state.a.b + 1 }}"}
      - {when: output.kind != 'bug', end: other}
