type: object
additionalProperties: false
required: [kind, score, urgent]
properties:
  kind: {enum: [billing, bug, other]}
  score: {type: integer, minimum: 1, maximum: 5}
  urgent: {type: boolean}
  refund: {type: number, minimum: 0}
