version: 1
steps:
  classify:
    prompt: {text: "{{ steps.close.output }}"}  # expect: maybe-missing
    output: ../schemas/verdict.yaml
    degrade: {goto: review}
    routes:
      - {when: output.kind == 'billing', goto: billing, with: {amount: 5}}
      - {when: output.urgent, goto: review}
      - {goto: close}
  billing:
    prompt: {text: "{{ state.amont }}"}  # expect: unknown-field Did you mean `amount`?
    routes:
      - {goto: close, with: {amount: "{{ state.amount }}"}}
  review:
    ask: "{{ steps.classify.output.kind }}?"  # expect: maybe-missing classify (degrade) → review
    routes: [goto: quote]
  quote:
    ask: Go on?
    routes:
      - end: "It said {{ steps.classify.output }}"  # expect: maybe-missing may be null
  close:
    set:
      amount: "{{ state.amount }}"  # expect: maybe-missing on the path classify → close
      text: "{{ steps.billing.output }}"  # expect: maybe-missing on the path classify → close
      never: "{{ state.other }}"  # expect: maybe-missing
      own: "{{ steps.close.text if steps.close.visits >= 0 else '' }}"  # expect: maybe-missing
