version: 1
input:
  type: object
  required: [kind]
  properties:
    kind: {enum: [billing, bug, other]}
    note: {type: [string, "null"]}
    tags: {type: array, items: {type: string}}
    card: {type: string}
    zip: {type: string}
  dependentRequired: {card: [zip]}
steps:
  describe:
    prompt:
      text: |
        {% if input.note | default('') | trim %}{{ input.note | upper }}{% endif %}
        {% if input.note | default('') | lower == 'urgent' %}{{ input.note | upper }}{% endif %}
        {% if 'refund' in input.note | default('') %}{{ input.note | upper }}{% endif %}
        {% if 'vip' in input.tags | default([]) %}{{ input.tags[0] }}{% endif %}
        {% if input.tags | default([]) | select('startswith', 'a') | list %}{{ input.tags | first }}{% endif %}
        {% set count = input.tags | default([]) | length %}
        {% if count > 0 %}{{ input.tags | last }}{% endif %}
        {% if input.card is defined %}{{ input.zip }}{% endif %}
        {{ '-' * 40 }}
    rules: [{check: output | length < 500, message: Be brief.}]
    repair: {prompt: {text: "Shorten this: {{ error.reply | truncate(1000) }}"}}
    routes:
      - {when: input.kind | upper == 'BILLING', end: accounts}
      - {when: "input.kind | title in ['Bug', 'Other']", end: support}
