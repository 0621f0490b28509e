# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: feedback
description: Sorts a customer's message into a queue.
vars:
  # Finds the labelled rows that mean the same as a message. Leave it empty to compare words instead.
  embed: local/sentence-transformers/all-MiniLM-L6-v2
input:
  type: object
  properties:
    text: {type: string, minLength: 1}
  required: [text]
steps:
  classify:
    prompt: ../prompts/classify.md
    output: ../schemas/finding.json
    shots: {from: ../data/shots.csv, count: 4, by: input.text, embed: "{{ vars.embed }}"}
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
