version: 1
input: ../schemas/ticket.yaml
steps:
  sort:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.kind == 'billing' and input.note is defined, goto: billing}
      - {goto: general}
  billing:
    prompt: {text: "{{ input.note }}"}
    routes:
      - {goto: close, with: {via: billing, amount: "{{ input.paid }}"}}
  general:
    prompt: {text: "{% if steps.sort.output.kind == 'billing' %}No note came.{% endif %}"}
    routes:
      - {goto: close, with: {via: general}}
  close:
    prompt:
      text: |
        {% if steps.billing.visits %}{{ steps.billing.output }}{% else %}{{ steps.general.output }}{% endif %}
        {{ steps.billing.output | default(steps.general.output) }}
        {{ steps.billing.text or steps.general.text | default('') }}
        {% if state.via == 'billing' %}{{ state.amount }} {{ input.note }}{% endif %}
