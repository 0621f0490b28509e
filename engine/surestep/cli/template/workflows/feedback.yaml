# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: feedback
description: Sorts a customer's message into a queue.
input:
  type: object
  properties:
    text: {type: string, minLength: 1}
  required: [text]
steps:
  classify:
    prompt: ../prompts/classify.md
    output: ../schemas/finding.json
    rules:
      - check: output.quote in input.text
        message: quote must be copied word for word from the message.
    degrade: {goto: hand_over}
    routes:
      - when: output.kind == 'problem'
        end: {queue: support, quote: "{{ output.quote }}"}
      - end: {queue: product, quote: "{{ output.quote }}"}

  hand_over:
    set: {queue: person, quote: "{{ input.text }}"}
