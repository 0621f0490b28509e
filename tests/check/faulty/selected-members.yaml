version: 1
input:
  type: object
  required: [prices, costs, skus, lines]
  properties:
    prices: &table {type: object, additionalProperties: {type: number}}
    costs: *table
    skus: {type: array, items: {type: string}}
    lines: {type: array, items: {type: object, required: [a, b], properties: {a: {type: string}, b: {type: string}}}}
steps:
  inline:
    set:
      - "{% for x in input.skus | select('in', input.prices) %}{{ input.prices[x] }}{% endfor %}"
      - "{% for x in input.skus | intersect(input.prices | list) %}{{ input.prices[x] }}{% endfor %}"
      - "{% for x in input.skus | reject('in', input.prices) %}{{ input.prices[x] }}{% endfor %}"  # expect: maybe-missing
      - "{% for y in input.skus | difference(input.prices) %}{{ input.prices[y] }}{% endfor %}"  # expect: maybe-missing
    routes: [goto: known]
  known:
    set: "{{ input.lines | selectattr('a', 'in', input.prices) | list }}"
    routes: [goto: use]
  use:
    each: steps.known.output
    set:
      - "{{ input.prices[item.a] }}"
      - "{{ input.prices[item.b] }}"  # expect: maybe-missing
      - "{{ input.costs[item.a] }}"  # expect: maybe-missing
    routes: [goto: shadowed]
  shadowed:
    each: input.skus | intersect(input.costs)
    set:
      - "{{ input.costs[item] }}"
      - "{% set input = {'costs': input.prices} %}{{ input.costs[item] }}"  # expect: maybe-missing
