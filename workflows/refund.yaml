# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: refund
description: A person decides on a refund, and then approves the payment. It needs no model.
input:
  type: object
  properties:
    order: {type: string, maxLength: 20, description: The order's number.}
    amount: {type: number, exclusiveMinimum: 0, description: What the customer asks for.}
    complaint: {type: string, description: In the customer's own words.}
  required: [order, amount, complaint]
  additionalProperties: false
tools:
  pay:
    description: Pays money back to the customer.
    python: tools/payments.py:pay
    confirm: true
steps:
  decide:
    ask: "Order {{ input.order }} asks for {{ input.amount }} back: “{{ input.complaint }}”"
    output:
      type: object
      properties:
        amount: {type: number, minimum: 0, title: Amount to refund}
        reason: {enum: [damaged, late, wrong item, goodwill]}
        note: {type: string, title: Note for the customer}
      required: [amount, reason]
      additionalProperties: false
    rules:
      - check: output.amount <= input.amount
        message: That is more than the customer asked for.
    timeout: 604800
    degrade:
      value: {amount: 0, reason: goodwill}
    routes:
      - when: output.amount == 0
        end: {refunded: 0}
      - goto: pay

  pay:
    call: pay
    args: {order: "{{ input.order }}", amount: "{{ steps.decide.output.amount }}"}
    degrade:
      value: null
    routes:
      - when: output
        end: {refunded: "{{ steps.decide.output.amount }}"}
      - end: {refunded: 0}
