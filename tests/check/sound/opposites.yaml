version: 1
input: ../schemas/ticket.yaml
steps:
  negated:
    ask: Why?
    routes:
      - {when: output in input.tags or output | length > input.paid, goto: compared}
      - {when: not (output in input.tags or output | length > input.paid), goto: tested}
  compared:
    ask: Why?
    routes:
      - {when: output in input.tags, goto: parity}
      - {when: (output in input.tags) == false, goto: respelt}
  tested:
    ask: Why?
    routes:
      - {when: (output > input.text) is true, end: 1}
      - {when: (output > input.text) is false, end: 2}
  parity:
    ask: How many?
    output: {type: integer}
    routes:
      - {when: output is even, end: 1}
      - {when: output is odd, end: 2}
  respelt:
    ask: Why?
    routes:
      - {when: "output is startswith(input['text'])", end: 1}
      - {when: not output | startswith(input.text), end: 2}
