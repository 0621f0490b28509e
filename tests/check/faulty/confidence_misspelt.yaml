version: 1
steps:
  one:
    prompt: {text: Sort.}
    routes:
      - {when: confidance < 0.5, end: 1} # expect: unknown-name Did you mean `confidence`
      - goto: two
  two:
    prompt: {text: Rate.}
    output: {type: object, properties: {confidence: {type: number}}, required: [confidence]}
    routes:
      - {when: steps.one.confidense < 0.5, end: 2} # expect: unknown-field Did you mean `confidence`
      - {when: confidance < 0.5, end: 3} # expect: unknown-name put it in quotes
      - end: 4
