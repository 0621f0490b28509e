version: 1
input: ../schemas/ticket.yaml
output: ../schemas/verdict.yaml
steps:
  settings:
    set: {mode: fast, limit: 5}
    routes: [{goto: guess}]
  guess:
    prompt:
      text: |
        {% if steps.settings.output.mode == 'thorough' %}Take your time.{% endif %}
        {% if steps.settings.output.limit > 10 %}Say a lot.{% endif %}
    routes:
      - end: {kind: "{{ output | trim }}", score: "{{ input.paid / 10 }}", urgent: true}
