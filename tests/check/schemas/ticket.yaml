type: object
required: [text, paid, tier, tags, customer]
properties:
  text: {type: string}
  paid: {type: number, minimum: 0}
  tier: {enum: [free, gold]}
  tags: {type: array, items: {type: string}}
  note: {type: string}
  coupon: {type: [string, "null"]}
  rounds: {type: integer, minimum: 1, default: 3}
  customer:
    type: object
    required: [name]
    properties:
      name: {type: string}
      address:
        type: object
        required: [city]
        properties: {city: {type: string}, zip: {type: string}}
