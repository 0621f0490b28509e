# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: assign
description: Assigns a ticket to one of the teams in a CSV file.
input:
  type: object
  properties:
    text: {type: string}
  required: [text]
data:
  teams: ../data/teams.csv
vars:
  model: openai/gpt-4o-mini
profiles:
  dev: {vars: {model: local/HuggingFaceTB/SmolLM2-1.7B-Instruct}}
  prod: {vars: {model: openai/gpt-4o}}
steps:
  choose:
    prompt: ../prompts/assign/choose.md
    model: "{{ vars.model }}"
    output:
      type: object
      properties:
        team: {type: string}
      required: [team]
      additionalProperties: false
    choices:
      team: data.teams | map(attribute='name')
    degrade: {goto: front_desk}
    routes:
      - end:
          team: "{{ output.team }}"
          email: "{{ (data.teams | from_items('name', 'email'))[output.team] }}"

  front_desk:
    set: {team: front desk, email: help@example.com}
