# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: draft
description: Drafts a text and has it critiqued, with at most two rewrites.
input:
  type: object
  properties:
    product: {type: string}
  required: [product]
steps:
  write:
    prompt: ../prompts/draft/write.md
    routes:
      - goto: critique

  critique:
    prompt: ../prompts/draft/critique.md
    output:
      type: object
      properties:
        advice: {type: string, maxLength: 300, description: The one change that would help most}
        approved: {type: boolean}
      required: [advice, approved]
      additionalProperties: false
    routes:
      - when: not output.approved
        goto: write
        with: {advice: "{{ output.advice }}"}
        max: 2
      - end:
          text: "{{ steps.write.output }}"
          approved: "{{ output.approved }}"
          drafts: "{{ steps.write.visits }}"
