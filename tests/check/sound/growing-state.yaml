version: 1
steps:
  begin:
    set: null
    routes:
      - goto: guess
        with: {left: 8, tries: 0, history: [], best: null, phase: first, chain: {}}
  guess:
    prompt:
      text: |
        {% for each in state.history %}{{ each.kind }} scored {{ each.score }}{% endfor %}
        {% if state.history %}Last: {{ state.history[-1].kind }}{% endif %}
        {% if state.best %}Best: {{ state.best.score }}{% endif %}
        {% if state.phase == 'later' %}Again.{% endif %}
    output: ../schemas/verdict.yaml
    routes:
      - when: state.tries == 20
        fail: Too many tries.
      - when: state.tries < 20 and state.left > 0
        goto: again
        with:
          left: "{{ state.left - 1 }}"
          tries: "{{ state.tries + 1 }}"
          history: "{{ state.history + [output] }}"
          best: "{{ output if state.best is none or output.score > state.best.score else state.best }}"
          phase: later
          chain: {before: "{{ state.chain }}"}
      - when: state.left == 0
        end: "{{ state.history }}"
  again:
    ask: Go on?
    routes:
      - {goto: guess, with: "{{ state }}"}
