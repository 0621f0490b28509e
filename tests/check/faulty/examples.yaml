version: 1
steps:
  list:
    prompt: {text: List them.}
    output: {items: {type: object, required: [name], properties: {name: {type: string}}}}
    example:
      - name: oak
      - name: 1  # expect: bad-value
      - title: elm  # expect: bad-value
