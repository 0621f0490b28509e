version: 1
input: {type: object, properties: {texts: {type: array, items: {type: string}}}, required: [texts]}
steps:
  one:
    prompt: {text: "Sort. {{ confidence }}"} # expect: unknown-name only in a prompt step's routes
    votes: 3
    params: {temperature: 0} # expect: no-effect all alike
    routes:
      - {when: confidence > 80, end: 1} # expect: impossible-value from 0 to 1
      - {when: confidence < 0.5, goto: many}
      - goto: copy
  many:
    each: input.texts
    prompt: {text: "{{ item }}"}
    routes:
      - {when: confidence < 0.5, end: 2} # expect: unknown-name steps.NAME.items
      - {when: steps.many.confidence < 0.5, end: 3} # expect: unknown-field its `items` have one each
      - goto: copy
  copy:
    set: "{{ steps.one.confidence | round(2) }}"
    routes:
      - {when: confidence < 0.5, end: 4} # expect: unknown-name only in a prompt step's routes
      - {when: steps.copy.confidence < 0.5, end: 5} # expect: unknown-field Only a prompt step has one
      - goto: talk
  talk:
    prompt: {text: Talk.}
    memory: notes
    votes: 3 # expect: format does not combine with `memory`
