# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: review
description: Reviews a diff against a shared rubric, and exits 1 on a finding.
use: [../lib/rubric.yaml]
input:
  type: object
  properties:
    diff: {type: string}
  required: [diff]
steps:
  review:
    prompt: ../prompts/review/review.md
    output: ../schemas/findings.json
    choices:
      findings[].rule: vars.rubric | keys
    rules:
      - each: output.findings
        as: finding
        check: finding.quote in input.diff
        message: "The diff does not contain `{{ finding.quote }}`. Quote one line exactly."
    routes:
      - when: output.findings
        end: "{{ output }}"
        exit: 1
      - end: "{{ output }}"
