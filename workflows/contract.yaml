# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: contract
description: Reviews each clause of a contract, then sums up the risky ones.
input:
  type: object
  properties:
    clauses: {type: array, items: {type: string}, minItems: 1}
  required: [clauses]
steps:
  review:
    each: input.clauses
    concurrency: 4
    prompt: ../prompts/contract/review.md
    output:
      type: object
      properties:
        reason: {type: string, maxLength: 300, description: One sentence}
        risk: {enum: [low, high]}
      required: [reason, risk]
      additionalProperties: false
    degrade: {skip: true}
    routes:
      - when: output | selectattr('risk', 'eq', 'high') | length > 0
        goto: sum_up
        with:
          risky: "{{ steps.review.items | selectattr('output.risk', 'eq', 'high') }}"
      - end:
          risky: []
          unread: "{{ steps.review.items | selectattr('error') | map(attribute='index') }}"

  sum_up:
    prompt: ../prompts/contract/sum_up.md
    routes:
      - end:
          risky: "{{ state.risky | map(attribute='index') }}"
          unread: "{{ steps.review.items | selectattr('error') | map(attribute='index') }}"
