version: 1
steps:
  draft:
    prompt:
      text: |
        {% if steps.reveiw.visits %}{{ steps.review.output }}{% endif %} {# expect: unknown-step #}
        {% if steps.review.vists %}{{ state.advice }}{% endif %} {# expect: unknown-field #}
        {% if state.advise %}{{ state.advice }} {{ steps.draft.output }}{% endif %} {# expect: unknown-field #}
        {{ state.advise | split | first }} {# expect: unknown-field #}
    routes: [{goto: review}]
  review:
    prompt: {text: Judge.}
    routes:
      - {when: output, goto: draft, max: 2, with: {advice: "{{ output }}"}}
      - {end: done}
