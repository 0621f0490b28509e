version: 1
steps:
  typo:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.kind == 'biling', goto: member}  # expect: impossible-value
      - {when: output.kind == 'bugs', end: bug}  # expect: impossible-value
      - {when: output.kind == 'other', end: other}
  member:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    degrade: {fail: "{{ error.kind == 'refused' }}"}  # expect: impossible-value
    routes:
      - {when: "output.kind in ['bug', 'feature']", end: 1}  # expect: impossible-value
      - {when: output.score > 5, end: 2}  # expect: impossible-value
      - {when: output.urgent == 'true', end: 3}  # expect: impossible-value
      - {when: output.score == 2.5, end: 4}  # expect: impossible-value
      - {when: output.kind != 'Bug', goto: variant}  # expect: impossible-value
      - {end: 5}
  variant:
    prompt: {text: What now?}
    output: ../schemas/action.yaml
    routes:
      - {when: output.type == 'refnd', goto: pay, with: {amount: "{{ output.amount }}", mode: fast}}  # expect: impossible-value
      - {end: done}
  pay:
    set:
      - "{{ state.amount + steps.variant.output.detail }}"
      - "{{ state.mode == 'fats' }}"  # expect: impossible-value
