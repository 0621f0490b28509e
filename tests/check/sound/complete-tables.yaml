version: 1
input: ../schemas/ticket.yaml
steps:
  by_enum:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.kind == 'billing', goto: by_range}
      - {when: "output.kind is in ['bug', 'other']", goto: by_two}
  by_range:
    prompt: {text: Rate.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.score <= 2, goto: by_fraction}
      - {when: output.score == 3, goto: by_absence}
      - {when: 4 <= output.score <= 5, goto: by_null}
  by_two:
    prompt: {text: Rate.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.urgent and input.tier == 'gold', end: now}
      - {when: output.urgent and input.tier == 'free', end: soon}
      - {when: output.urgent == false, end: later}
  by_fraction:
    prompt: {text: How sure?}
    output: {type: number, minimum: 0, maximum: 1}
    routes:
      - {when: output >= 0.8, end: sure}
      - {when: output > 0.2 and output < 0.8, end: unsure}
      - {when: output <= 0.2, end: "no"}
  by_absence:
    prompt: {text: Refund?}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.refund is not defined, end: 0}
      - {when: output.refund > input.paid, end: "{{ input.paid }}"}
      - {when: output.refund <= input.paid, end: "{{ output.refund }}"}
  by_null:
    prompt: {text: Who?}
    output: {type: [string, "null"]}
    routes:
      - {when: output is none, end: nobody}
      - {when: "'@' in output", end: address}
      - {when: "'@' not in output and output is matches('[0-9]')", end: phone}
      - {when: "output is not matches('[0-9]')", end: name}
