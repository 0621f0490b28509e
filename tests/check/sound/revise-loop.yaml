version: 1
input: ../schemas/ticket.yaml
steps:
  draft:
    prompt:
      text: |
        Answer: {{ input.text }}
        {% if steps.review.visits > 0 %}
        You wrote {{ steps.draft.output }}, which scored {{ steps.review.output.score }}: {{ state.feedback }}
        {% endif %}
        {% if state.feedback is defined %}Round {{ state.round + 1 }}: {{ steps.review.output.kind }}{% endif %}
        {% if state %}{{ state.feedback }}{% endif %}
        {% if steps.draft.visits %}{{ steps.draft.text }}{% endif %}
        {% if steps.draft.output is defined %}{{ steps.review.text }}{% endif %}
    routes:
      - goto: review
        with: {round: "{{ state.round | default(0) }}"}
  review:
    prompt: {text: "Judge {{ steps.draft.output }}"}
    output: ../schemas/verdict.yaml
    routes:
      - when: output.score < 4
        goto: draft
        max: input.rounds
        with: {feedback: "{{ output.kind }}", round: "{{ state.round + 1 }}"}
      - end: "{{ steps.draft.output }}"
