version: 1
input: ../schemas/ticket.yaml
steps:
  by_enum:
    prompt: {text: Classify.}
    output: &verdict ../schemas/verdict.yaml
    routes:
      - {when: output.kind == 'billing', goto: by_range}  # expect: missing-route `output.kind` is "other"
      - {when: output.kind == 'bug', goto: by_two}
  by_range:
    prompt: {text: Rate.}
    output: *verdict
    routes:
      - {when: output.score < 3, goto: by_fraction}  # expect: missing-route `output.score` is 3
      - {when: output.score > 3, goto: by_absence}
  by_two:
    prompt: {text: Rate.}
    output: *verdict
    routes:
      - {when: not output.urgent, goto: by_max}  # expect: missing-route is true and `input.tier` is "free"
      - {when: input.tier == 'gold', goto: by_length}
  by_fraction:
    prompt: {text: How sure?}
    output: {type: [number, "null"]}
    routes:
      - {when: output is none or output <= 3, goto: by_null}  # expect: missing-route `output` is 3.5
      - {when: output >= 4, goto: by_text}
  by_absence:
    prompt: {text: Refund?}
    output: *verdict
    routes:
      - {when: output.refund is defined, end: some}  # expect: missing-route `output.refund` is absent
  by_null:
    prompt: {text: Yes?}
    output: {type: [boolean, "null"]}
    routes:
      - {when: output == true, end: a}  # expect: missing-route `output` is null
      - {when: output == false, end: b}
  by_length:
    set: "{{ input.tags }}"
    routes:
      - {when: output | length == 0, end: none}  # expect: missing-route `output | length` is 1
      - {when: output | length > 1, end: many}
  by_text:
    ask: Yes or no?
    routes:
      - {when: output == 'yes', end: a}  # expect: missing-route other text than "no" or "yes"
      - {when: output == 'no', end: b}
  by_max:
    prompt: {text: Again.}
    routes:
      - {goto: by_max, max: 3}  # expect: missing-route once those with `max` are used up
