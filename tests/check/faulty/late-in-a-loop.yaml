version: 1
steps:
  begin:
    set: 0
    routes: [{goto: work, with: {count: 0, name: a, kept: true}}]
  work:
    prompt: {text: "{{ state.kept }}"}  # expect: maybe-missing begin → work → work
    routes:
      - when: state.count < 500  # expect: step-limit at least 1,002 steps
        goto: work
        max: 1000
        with: {count: "{{ state.count + 1 }}", name: "{{ 1 if state.count > 400 else 'b' }}"}
      - when: state.cuont > 3  # expect: unknown-field
        end: typo
      - end: "{{ state.name | upper }}"  # expect: type-mismatch
