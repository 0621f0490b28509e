# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: expense
description: Approves small expenses that the policy covers. For the rest it waits up to a week for a manager.
input: ../schemas/expense.json
steps:
  policy:
    workflow: expense-policy.yaml
    args: "{{ input }}"
    degrade:
      goto: manager
      with: {note: The policy could not be checked.}
    routes:
      - when: output.covered and input.amount <= 100
        end: {approved: true, by: policy}
      - goto: manager
        with: {note: "{{ output.reason }}"}

  manager:
    ask: "Approve {{ input.amount }} for “{{ input.purpose }}”? {{ state.note }}"
    output:
      type: object
      properties:
        approved: {type: boolean}
      required: [approved]
      additionalProperties: false
    timeout: 604800
    degrade:
      value: {approved: false}
    routes:
      - end: {approved: "{{ output.approved }}", by: manager}
