version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    each: input.tags
    prompt:
      text: |
        {% set label = 'Tags' %}{{ label }}
        {% for tag in input.tags %}{% set tag = tag | trim %}{% set label = tag | upper %}{{ label }}{% endfor %}
        {% for tag in input.tags %}{% set label = tag | lower %}{{ label }}{% endfor %}
        {% set label = 'End' %}{{ label }}
        {% for state in [{'code': 'NY'}] %}{{ state.code }}{% endfor %}
    output: {type: array, items: {type: integer}}
    rules:
      - {each: output, check: item > 0, message: "Item {{ index }} must be positive."}
      - {each: output, check: "index == 0 or item > output[index - 1]", message: Sort them.}
    routes: [{goto: number}]
  number:
    prompt: {text: Number them.}
    output: {type: array, items: {type: integer}}
    rules: [{each: output, check: item == index, message: Count from 0.}]
