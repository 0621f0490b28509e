version: 1
input:
  type: object
  required: [prices, costs]
  properties:
    prices: &table {type: object, additionalProperties: {type: number}}
    costs: *table
steps:
  look:
    prompt: {text: Look.}
    output: *table
    routes:
      - {when: steps.order.visits > 0, goto: stale}
      - {goto: order}
  order:
    prompt: {text: Order.}
    output: {type: array, items: {type: object, required: [a, b], properties: {a: {type: string}, b: {type: string}}}}
    rules:
      - {message: No., each: output, check: item.a in input.prices and item.a in steps.look.output}
      - {message: No., each: output, check: item.b in input.prices or item.b == 'free'}
      - {message: No., each: output, check: item.b != 'x' or item.b != 'y'}  # expect: constant-condition not in ['x', 'y']
    routes:
      - {when: output | length > 9, goto: look, max: 1}
      - {goto: use}
  use:
    each: steps.order.output
    set:
      - "{{ steps.look.output[item.a] }}"
      - "{{ input.costs[item.a] }}"  # expect: maybe-missing
      - "{{ input.prices[item.b] }}"  # expect: maybe-missing
      - "{{ input.prices[item.a | upper] }}"  # expect: maybe-missing
      - "{{ input.prices[item.a if index else item.b] }}"  # expect: maybe-missing
      - "{% set input = {'prices': input.costs} %}{{ input.prices[item.a] }}"  # expect: maybe-missing
      - {"{{ item.a }}": 1}  # expect: plain-text A key is not a template
  stale:
    each: steps.order.output
    set:
      - "{{ input.prices[item.a] }}"
      - "{{ steps.look.output[item.a] }}"  # expect: maybe-missing
