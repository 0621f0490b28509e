version: 1
input:
  $defs:
    node:
      type: object
      required: [name, children]
      properties:
        name: {type: string}
        children: {type: array, items: {$ref: "#/$defs/node"}}
        next: {anyOf: [{$ref: "#/$defs/node"}, {type: "null"}]}
  allOf:
    - {type: object, required: [tree], properties: {tree: {$ref: "#/$defs/node"}}}
    - required: [point, items, id, method]
      properties:
        point: {type: array, prefixItems: [{type: number}, {type: string}], minItems: 2, maxItems: 2}
        items: {type: array, minItems: 1, items: {type: integer}}
        id: {type: [string, integer]}
        method: {enum: [card, cash]}
        card: {type: string}
  if: {properties: {method: {const: card}}}
  then: {required: [card]}
output:
  type: object
  required: [name, children]
  properties: {name: {type: string}, children: {type: array, items: {$ref: "#"}}}
steps:
  show:
    prompt:
      text: |
        {% for a in input.tree.children %}{% for b in a.children %}{{ b.name }}{% endfor %}{% endfor %}
        {% if input.tree.next.next %}{{ input.tree.next.next.name }}{% endif %}
        {{ input.point[0] + 1 }} {{ input.point[1] | upper }} {{ input.items[0] }} {{ input.items | max }}
        {{ input.id | upper if input.id is string else input.id + 1 }}
        {% if input.method == 'card' %}{{ input.card }}{% endif %}
    example: {title: A, parts: [{size: 1}]}
    routes:
      - {when: "output.parts | sum(attribute='size') > 1", end: "{{ input.tree }}"}
      - {end: {name: "{{ output.title }}", children: []}}
