version: 1
input: ../schemas/ticket.yaml
steps:
  rebound:
    set: |
      {% set tags = input.tags %}{% set count = tags | length %}{% set tags = input.text | split %}
      {% if count > 1 %}{{ tags[1] }}{% endif %} {# expect: maybe-missing too short #}
      {% set size = input.tags | length %}{% if input.note %}{% set size = 5 %}{% endif %}
      {% if size > 1 %}{{ input.tags[1] }}{% endif %} {# expect: maybe-missing too short #}
      {% if input.tags %}{{ input.tags[1:] | first }}{% endif %} {# expect: maybe-missing may be empty #}
      {% if '-' in input.text %}{{ (input.text | split('@'))[1] }}{% endif %} {# expect: maybe-missing #}
      {% if '-' in input.text %}{{ (input.text | split('-', 0))[1] }}{% endif %} {# expect: maybe-missing #}
    routes: [goto: look_up]
  look_up:
    ask: Which?
    output: ../schemas/order.yaml
    routes:
      - when: "input.text in output.lines | map(attribute='sku')"
        end:
          - "{{ output.lines | selectattr('sku', 'eq', input.tier) | first }}"  # expect: maybe-missing
          - "{{ output.lines | selectattr('sku', 'ne', input.text) | first }}"  # expect: maybe-missing
          - "{{ output.lines | rejectattr('sku', 'eq', input.text) | first }}"  # expect: maybe-missing
      - end: "{{ output.lines | selectattr('sku', 'eq', input.text) | first }}"  # expect: maybe-missing
