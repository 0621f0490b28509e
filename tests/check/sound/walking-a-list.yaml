version: 1
input:
  type: object
  required: [questions]
  properties: {questions: {type: array, minItems: 1, items: {type: string}}}
output: {type: array, items: {type: object, required: [question, answer], additionalProperties: {type: string}}}
steps:
  begin:
    set: {at: 0, answers: []}
    routes: [{goto: question, with: "{{ output }}"}]
  question:
    ask: "{{ state.at + 1 }}. {{ input.questions[state.at] }}"
    routes:
      - when: state.at + 1 < input.questions | length
        goto: question
        with:
          at: "{{ state.at + 1 }}"
          answers: "{{ state.answers + [{'question': input.questions[state.at], 'answer': output}] }}"
      - end: "{{ state.answers }}"
