version: 1
steps:
  read:
    prompt: {text: Read.}
    output:
      $defs:
        base:
          properties:
            kind: {type: string}
            address: {properties: {zip: {type: string}}}
        named: {required: [kind]}
      allOf:
        - $ref: "#/$defs/base"
        - $ref: "#/$defs/named"
        - properties: {address: {required: [zip]}}
      properties:
        mail: {type: string}
        phone: {type: string}
        prices: {required: [eur], additionalProperties: {type: number}}
        headers: {required: [x-id], patternProperties: {"^x-": {type: string}}}
      anyOf: [{required: [mail]}, {required: [phone]}]
      not: {required: [password]}
