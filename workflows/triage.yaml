# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: triage
description: Sorts a support ticket into a queue. No refund can exceed what the customer paid.
input: ../schemas/ticket.json
steps:
  classify:
    prompt: ../prompts/triage/classify.md
    output: ../schemas/verdict.json
    rules:
      - check: output.refund <= input.paid
        message: "The customer paid only {{ input.paid }}, so refund must be at most {{ input.paid }}."
    repair: {attempts: 2}
    degrade: {goto: hand_over}
    routes:
      - when: output.kind == 'billing'
        goto: reply
        with: {refund: "{{ output.refund }}"}
      - end: {queue: "{{ output.kind }}", refund: 0}

  reply:
    prompt: {text: "In one sentence, tell a customer that we are refunding ${{ state.refund }}."}
    routes:
      - end: {queue: billing, refund: "{{ state.refund }}"}

  hand_over:
    set: {queue: human, refund: 0}

defaults:
  params: {max_tokens: 2048}  # With the ticket's maxLength, this lets `surestep cost` bound a run.
