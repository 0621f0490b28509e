version: 1
input: ../schemas/ticket.yaml
defaults:
  on_error: {fail: "The call failed ({{ error.kind }}): {{ error.message }}"}
steps:
  classify:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    repair: {attempts: 2, prompt: prompts/repair.md}
    degrade:
      goto: review
      with: {why: "{{ error.message }}", said: "{{ error.reply }}", cut: "{{ error.kind == 'cut_off' }}"}
    routes:
      - {when: output.urgent, goto: review}
      - {goto: rate}
  review:
    ask: |
      {% if steps.classify.degraded %}{{ state.why }} {{ state.said }}{% else %}{{ steps.classify.output.kind }}{% endif %}
      {% if steps.classify.output %}{{ steps.classify.output.score }}{% endif %}
      {% if steps.classify.output is not none %}{{ steps.classify.output.score }}{% endif %}
      {{ steps.classify.output.kind | default('unknown') }}
    routes: [{goto: rate}]
  rate:
    prompt: {text: Rate.}
    output: ../schemas/verdict.yaml
    degrade: {value: {kind: other, score: 1, urgent: "{{ input.tier == 'gold' }}"}}
    on_error: {goto: rate, max: 2}
    routes:
      - {when: steps.rate.degraded, end: guessed}
      - {end: "{{ output.kind }}"}
