# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: jury
description: Asks three models whether a claim is true, and tallies their verdicts.
input:
  type: object
  properties:
    claim: {type: string}
  required: [claim]
vars:
  judges: [openai/gpt-4o-mini, anthropic/claude-sonnet-4-6, gemini/gemini-3.5-flash]
steps:
  judge:
    each: vars.judges
    as: judge
    model: "{{ judge }}"
    prompt: ../prompts/jury/judge.md
    output:
      type: object
      properties:
        reason: {type: string, description: One sentence}
        verdict: {enum: [right, wrong, unsure]}
      required: [reason, verdict]
      additionalProperties: false
    degrade: {skip: true}
    on_error: {skip: true}
    routes:
      - goto: count

  count:
    set: "{{ steps.judge.output | tally('verdict') }}"
    routes:
      - when: output and output | values | max > vars.judges | length / 2
        end: {verdict: "{{ output | keys | first }}", votes: "{{ output }}"}
      - end: {verdict: undecided, votes: "{{ output }}"}
