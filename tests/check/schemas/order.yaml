type: object
required: [lines, prices, placed]
properties:
  placed: {type: string, format: date}
  prices: {type: object, additionalProperties: {type: number}}
  lines:
    type: array
    items:
      type: object
      required: [sku, quantity, price, state]
      properties:
        sku: {type: string}
        quantity: {type: integer, minimum: 1}
        price: {type: number}
        state: {enum: [open, sent]}
        discount: {type: number}
