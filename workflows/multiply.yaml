# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: multiply
description: Multiplies with a tool, and ends on a typed verdict beside a streamed answer.
input:
  type: object
  properties:
    question: {type: string}
  required: [question]
tools:
  multiply:
    python: tools/arithmetic.py:multiply
    output: {type: number}
    idempotent: true
steps:
  solve:
    prompt: {text: "Answer this question with the multiply tool: {{ input.question }}"}
    tools: [multiply]
    answer: true
    output:
      type: object
      properties:
        product: {type: number}
      required: [product]
      additionalProperties: false
    rules:
      - check: output.product in calls.multiply | map(attribute='result')
        message: The product must be a result of the multiply tool.
    repair: {attempts: 2}
