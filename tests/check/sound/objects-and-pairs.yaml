version: 1
input:
  type: object
  required: [counts, cells]
  properties:
    counts: {type: object, additionalProperties: {type: integer}}
    cells: {type: object, additionalProperties: {type: [string, number]}}
steps:
  look:
    set: |
      {% if input.counts %}{{ input.counts | keys | first }} {{ input.counts | values | max }}{% endif %}
      {% if input.counts | length > 1 %}{{ (input.counts | items)[1][0] }}{% endif %}
      {% for name, cell in input.cells | items | selectattr(1, 'string') %}{{ cell | upper }}{% endfor %}
      {% for pair in input.cells | items | rejectattr(1, 'string') %}{{ pair[1] + 1 }}{% endfor %}
