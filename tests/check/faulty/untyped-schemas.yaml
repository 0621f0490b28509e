version: 1
input:
  type: object
  required: [tags, rows, typed]
  properties:
    tags: {items: {type: string}}
    rows: {type: array, items: {properties: {n: {type: integer}}, required: [n]}}
    typed: {type: object, allOf: [{properties: {n: {type: integer}}, required: [n]}]}
steps:
  count:
    prompt: {text: "How many? {{ input.tags }} {{ input.typed.n }}"}
    output: {properties: {n: {type: integer}}, required: [n]}
    routes:
      - end:
          - "{{ output.n }}"  # expect: unchecked
          - "{{ output.n + 1 }}"
          - "{{ input.tags | join(', ') }}"  # expect: unchecked
          - "{{ input.rows | map(attribute='n') | list }}"  # expect: unchecked
