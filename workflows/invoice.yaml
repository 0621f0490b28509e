# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: invoice
description: Extracts an invoice from text. The schema is inferred from an example, and rules check the sums.
input:
  type: object
  properties:
    text: {type: string}
  required: [text]
steps:
  extract:
    prompt: ../prompts/invoice/extract.md
    example: ../prompts/invoice/example.json
    rules:
      - each: output.lines
        check: (item.quantity * item.price) | round(2) == item.amount
        message: "{{ item.item }}: {{ item.quantity }} times {{ item.price }} is not {{ item.amount }}."
      - check: output.lines | sum(attribute='amount') == output.total
        message: "The lines add up to {{ output.lines | sum(attribute='amount') }}, not {{ output.total }}."
    repair: {attempts: 2}
