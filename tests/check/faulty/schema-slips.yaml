version: 1
input:
  type: object
  properties: {text: {type: string, note: any other key is an annotation, x-maximum: 3, enumNames: [a]}}
  example: {type: string}
steps:
  misspelt:
    prompt: {text: Name it.}
    output:
      properties: {name: {type: string}}
      requried: [name] # expect: bad-schema Did you mean `required`?
    routes: [{goto: snake_case, with: {name: "{{ output.name }}"}}]
  snake_case:
    prompt: {text: List them.}
    output:
      type: array
      items: {type: string, max_length: 20} # expect: bad-schema Did you mean `maxLength`?
    routes: [goto: shorthand]
  shorthand:
    prompt: {text: Classify it.}
    output: {kind: string, refund: number} # expect: bad-schema under `properties`
    routes: [{when: output.refund > 0, goto: no_properties}, end: none]
  no_properties:
    prompt: {text: Classify it.}
    output:
      type: object
      kind: {type: string} # expect: bad-schema under `properties`
