version: 1
input:
  type: object
  required: [counts, cells]
  properties:
    counts: {type: object, additionalProperties: {type: integer}}
    cells: {type: object, additionalProperties: {type: [string, number]}}
steps:
  look:
    set:
      - "{% if input.counts %}{{ (input.counts | keys)[1] }}{% endif %}" # expect: maybe-missing too short
      - "{% if not input.counts %}{{ input.counts | values | max }}{% endif %}" # expect: maybe-missing empty
      - "{% for pair in input.cells | items | selectattr(0, 'string') %}{{ pair[1] | upper }}{% endfor %}" # expect: type-mismatch may be a number
