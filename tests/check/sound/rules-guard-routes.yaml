version: 1
input: ../schemas/ticket.yaml
steps:
  classify:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    rules:
      - check: output.kind != 'billing' or output.refund is defined
        message: A billing ticket needs a refund.
      - check: output.refund is not defined or output.refund <= input.paid
        message: "{{ output.refund }} is more than {{ input.paid }}"
    routes:
      - {when: output.kind == 'billing', end: "{{ output.refund }}"}
      - {goto: pick}
  pick:
    prompt: {text: Which tag?}
    output: {type: object, required: [at], properties: {at: {type: integer, minimum: 0}}}
    rules:
      - {check: output.at < input.tags | length, message: There is no such tag.}
    routes:
      - {goto: lines, with: {tag: "{{ input.tags[output.at] }}"}}
  lines:
    prompt: {text: "The order for {{ state.tag }}?"}
    output: ../schemas/order.yaml
    rules:
      - each: output.lines
        check: item.discount is defined and item.discount < item.price
        message: "Line {{ index + 1 }} ({{ item.sku }}) needs a discount."
    routes:
      - end: "{{ output.lines | sum(attribute='discount') }}"
