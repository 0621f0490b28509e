version: 1
input:
  title: Job
  type: object
  required: [pet, owner]
  properties:
    pet:
      discriminator: {propertyName: kind, mapping: {cat: "#/$defs/Cat", dog: "#/$defs/Dog"}}
      oneOf: [{$ref: "#/$defs/Cat"}, {$ref: "#/$defs/Dog"}]
    owner: {$ref: "#/$defs/Owner", description: Who brings it}
    level: {$ref: "#/$defs/Level", default: 1}
    backup: {anyOf: [{$ref: "#/$defs/Owner"}, {type: "null"}], default: null}
  $defs:
    Level: {enum: [1, 2, 4], type: integer}
    Owner:
      type: object
      required: [name]
      properties:
        name: {type: string, minLength: 1}
        phones: {type: array, items: {type: string}, default: []}
    Cat:
      type: object
      required: [kind, lives]
      properties: {kind: {const: cat, type: string}, lives: {type: integer}}
    Dog:
      type: object
      required: [kind, tricks]
      properties: {kind: {const: dog, type: string}, tricks: {type: array, items: {type: string}}}
steps:
  greet:
    prompt:
      text: |
        {{ input.owner.name[0] }} {{ input.owner.phones | join(', ') }} {{ input.backup }}
        {% if input.backup != null %}{{ input.backup.name }}{% endif %}
        {% if input.pet.lives is defined %}{{ input.pet.lives }}{% else %}{{ input.pet.tricks }}{% endif %}
    routes:
      - {when: input.level == 1, end: one}
      - {when: input.level > 1 and input.pet.kind == 'cat', goto: cat}
      - {when: "input.level in [2, 4]", goto: dog}
  cat:
    set: "{{ input.pet.lives * input.level }}"
    routes: [{goto: dog_free}]
  dog_free:
    set: "{{ input.pet.lives }}"
  dog:
    set: "{{ input.pet.tricks | length }}"
