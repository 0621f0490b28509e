# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: intent
description: Sorts a customer's message by labelled rows, and asks a person when in doubt.
input:
  type: object
  properties:
    text: {type: string}
  required: [text]
use: [../lib/intent-tuned.yaml]
vars:
  instruction: Say what the customer's message is about.
  shots: 4
  sure: 0.8
steps:
  classify:
    system: {text: "{{ vars.instruction }}"}
    prompt: {text: "{{ input.text }}"}
    output: ../schemas/intent.json
    shots:
      from: ../data/intents.csv
      count: vars.shots
      by: input.text
      embed: local/sentence-transformers/all-MiniLM-L6-v2
    degrade: {goto: review}
    routes:
      - {when: confidence < vars.sure, goto: review}
      - end: "{{ output }}"

  review:
    ask: "What is this message about? {{ input.text }}"
    output: ../schemas/intent.json
