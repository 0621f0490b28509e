version: 1
input:
  $defs:
    base: {properties: {kind: {type: string}}}
  allOf:
    - $ref: "#/$defs/base"
    - required: [knid]  # expect: undescribed-key Did you mean `kind`?
steps:
  read:
    prompt: {text: Read.}
    output:
      type: object
      required: [lines, total]  # expect: undescribed-key `total`
      properties:
        lines:
          type: array
          items:
            required: [prise]  # expect: undescribed-key Did you mean `price`?
            properties: {price: {type: number}}
        owner:
          required: [nmae]  # expect: bad-schema no object passes
          properties: {name: {type: string}}
          additionalProperties: false
        status: {type: string}
      if: {required: [stauts]}  # expect: undescribed-key Did you mean `status`?
      then: {required: [owner]}
      dependentRequired: {owner: [reason]}  # expect: undescribed-key `reason`
