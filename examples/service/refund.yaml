version: 1
name: refund
description: Drafts a reply to a complaint, and refunds the order once a person approves.
input:
  type: object
  properties:
    order: {type: string}
    text: {type: string}
    paid: {type: number}
  required: [order, text, paid]
tools:
  refund:
    description: Pays an amount back. The service supplies it.
    input:
      type: object
      properties: {order: {type: string}, amount: {type: number}}
      required: [order, amount]
    confirm: true
steps:
  draft:
    model: writer
    prompt:
      text: |
        A customer paid {{ input.paid }} and writes: {{ input.text }}
        Draft a short reply, and say how much to refund, if anything.
    output:
      type: object
      properties:
        reply: {type: string}
        refund: {type: number, minimum: 0}
      required: [reply, refund]
    rules:
      - check: output.refund <= input.paid
        message: The refund can't be more than was paid.
    routes:
      - {when: output.refund > 0, goto: pay}
      - end: "{{ output }}"
  pay:
    call: refund
    args: {order: "{{ input.order }}", amount: "{{ steps.draft.output.refund }}"}
    routes:
      - end: "{{ steps.draft.output }}"
