version: 1
input: {type: object, required: [tries], properties: {tries: {type: integer}}}
steps:
  judge:
    prompt: {text: Is it clear?}
    output: {enum: [clear, vague, wrong]}
    routes:
      - {when: output == 'vague', goto: revise, max: 2}
      - {when: output == 'wrong', goto: rewrite, max: input.tries}
      - {when: output == 'wrong', end: "{{ steps.rewrite.output }}"} # expect: maybe-missing not finished
      - end: "{{ steps.revise.output }}" # expect: maybe-missing not finished
  revise: {prompt: {text: Revise it.}, routes: [goto: judge]}
  rewrite: {prompt: {text: Rewrite it.}, routes: [goto: judge]}
