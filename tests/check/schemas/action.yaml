oneOf:
  - {$ref: "#/$defs/refund"}
  - {$ref: "#/$defs/reply"}
  - {$ref: "#/$defs/close"}
$defs:
  refund:
    type: object
    required: [type, amount, detail]
    properties: {type: {const: refund}, amount: {type: number}, detail: {type: number}}
  reply:
    type: object
    required: [type, body, detail]
    properties: {type: {const: reply}, body: {type: string}, detail: {type: string}}
  close:
    type: object
    required: [type]
    properties: {type: {const: close}}
