version: 1
input: ../schemas/order.yaml
steps:
  pick:
    prompt:
      text: |
        {% set count = input.lines | length %}
        {% if count >= 2 %}{{ input.lines[1].sku }}{% elif count %}{{ input.lines[0].sku }}{% endif %}
        {% if '-' in input.placed %}{{ (input.placed | split('-'))[1] }}{% endif %}
        {% if input.lines | selectattr('discount') | list %}{{ input.lines | selectattr('discount') | first }}{% endif %}
    output:
      type: object
      required: [sku, found, reason, rest]
      properties:
        sku: {type: string}
        found: {type: boolean}
        reason: {type: [string, "null"]}
        rest: {type: array, minItems: 1, items: {type: string}}
    rules:
      - {check: "output.sku in input.lines | map(attribute='sku') | list", message: Name a line of the order.}
      - {check: output.found == (output.reason is none), message: Give a reason only if it is not found.}
    routes:
      - {when: not output.found, fail: "{{ output.reason | trim }}"}
      - goto: work
        with:
          line: "{{ input.lines | selectattr('sku', 'eq', output.sku) | first }}"
          todo: "{{ output.rest }}"
  work:
    prompt: {text: "{{ state.line.price }} {{ state.todo | first }}"}
    routes:
      - when: state.todo | length > 1
        goto: work
        with: {line: "{{ state.line }}", todo: "{{ state.todo[1:] }}"}
        max: 20
      - end: done
