# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: expense-policy
description: Says whether the policy covers an expense. The expense workflow calls it.
input: ../schemas/expense.json
output: &finding
  type: object
  properties:
    reason: {type: string, maxLength: 300, description: One sentence}
    covered: {type: boolean}
  required: [reason, covered]
  additionalProperties: false
steps:
  judge:
    prompt: ../prompts/expense/policy.md
    output: *finding
