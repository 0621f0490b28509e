version: 1
input: ../schemas/ticket.yaml
steps:
  pick:
    prompt:
      text: |
        {% if input.paid == 1 or 2 %}Cheap.{% endif %}  # expect: missing-comparison `input.paid in [1, 2]`
        {{ 'Yes' if input.note or 'none' else 'No' }}  # expect: constant-condition
        {% for tag in input.tags if 'a' and 'b' in tag %}{{ tag }}{% endfor %}  # expect: missing-comparison
        {{ input.paid == 1 or 2 }}  # expect: constant-condition
    output: {type: object, required: [k], properties: {k: {enum: [a, b, c]}}}
    rules:
      - {check: output.k != 'a' and 'b', message: No.}  # expect: missing-comparison not in ['a', 'b']
      - {check: "'output.k'", message: No.}  # expect: constant-condition
      - {check: "('a' or 'b') in input.tags", message: No.}  # expect: constant-condition
    routes:
      - {when: not (output.k == 'b' or 'c'), end: 0}  # expect: missing-comparison
      - {when: output.k == 'a' or 'b' or 'c', end: 1}  # expect: missing-comparison `output.k in ['a', 'b']`
