version: 1
input:
  type: object
  required: [offers, prices, sku]
  properties:
    offers: {type: array, items: {type: string}}
    prices: {type: object, additionalProperties: {type: number}}
    sku: {type: string}
steps:
  choose:
    prompt: {text: "Choose from {{ input.offers }}."}
    output:
      type: object
      required: [at, risks]
      properties:
        at: {type: integer, minimum: 0}
        risks: {type: array, items: {type: number}}
    rules: [{check: output.at < input.offers | length, message: There is no such offer.}]
    routes:
      - {when: "output.risks | select('gt', 0.5) | length > 0", goto: warn}
      - {when: input.sku not in input.prices, fail: It has no price.}
      - goto: quote
  warn:
    set: "{{ steps.choose.output.risks | select('gt', 0.5) | max }}"
  quote:
    set: "{{ input.offers[steps.choose.output.at] }} costs {{ input.prices[input.sku] }}"
