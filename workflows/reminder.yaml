# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: reminder
description: Finds a date in a message, and hands it to the next prompt as an object.
input:
  type: object
  properties:
    text: {type: string}
  required: [text]
steps:
  find:
    prompt: ../prompts/reminder/find.md
    output:
      type: object
      properties:
        year: {type: integer, minimum: 1900, maximum: 2200}
        month: {type: integer, minimum: 1, maximum: 12}
        day: {type: integer, minimum: 1, maximum: 31}
      required: [year, month, day]
      additionalProperties: false
    routes:
      - goto: write
        with: {date: "{{ output }}"}

  write:
    prompt: ../prompts/reminder/write.md
