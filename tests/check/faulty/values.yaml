version: 1
input: ../schemas/ticket.yaml
output: ../schemas/verdict.yaml
steps:
  classify:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    degrade:
      value:
        kind: unknown  # expect: bad-value
        score: 0  # expect: bad-value
        urgent: false
    on_error: {value: {kind: other, score: 1}}  # expect: bad-value `urgent`
    routes:
      - when: output.score == 1
        end:
          kind: "{{ input.tier }}"  # expect: type-mismatch
          score: "Score: {{ output.score }}"  # expect: type-mismatch
          urgent: "{{ output.urgent }}"
          extra: "{{ input.text }}"  # expect: unknown-field
      - when: output.score == 2
        end: {kind: bug, score: "{{ output.score }}", urgnet: true}  # expect: unknown-field Did you mean `urgent`?
      - when: output.score == 3
        end: {kind: bug, score: 9, urgent: "{{ output.urgent }}"}  # expect: bad-value
      - when: output.score == 4
        end: {kind: "{{ output.kind }}", urgent: true}  # expect: maybe-missing `score`
      - goto: compute
  compute:
    set:
      code: abc  # expect: bad-value
      coupon: "{{ input.coupon if input.coupon is defined else '' }}"  # expect: maybe-missing
    output:
      type: object
      properties: {code: {type: string, pattern: "^[0-9]+$"}, coupon: {type: string}}
    routes: [{goto: repeat}]
  repeat:
    set: [1, 1]  # expect: bad-value
    output: {type: array, uniqueItems: true}
    routes: [{goto: prose}]
  prose:  # expect: type-mismatch has no routes
    prompt: {text: Say something.}
