version: 1
steps:
  decide:
    prompt: {text: What now?}
    output: ../schemas/action.yaml
    routes:
      - {when: output.type == 'reply', end: "{{ output.amount }}"}  # expect: maybe-missing goes for line 8.
      - {when: output.amount > 100, end: much}
      - {when: output.type == 'close', end: closed}
      - {end: other}
    degrade: {goto: mixed}
  mixed:
    prompt: {text: What now?}
    output: ../schemas/action.yaml
    routes:
      - {when: output.type == 'close', goto: mixed, max: 1}
      - {when: output.type != 'close', end: "{{ output.detail | upper }}"}  # expect: type-mismatch
      - {end: "{{ output.detail }}"}  # expect: maybe-missing
