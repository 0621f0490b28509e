# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: summarise
description: Summarises a long file a chunk at a time, carrying the summary along.
input:
  type: object
  properties:
    path: {type: string, description: A text file under inputs/}
  required: [path]
files: [inputs]
vars:
  chunk_size: 8000
steps:
  load:
    read: "{{ input.path }}"
    output: {type: string}
    routes:
      - when: output | trim
        goto: summarise
      - fail: "{{ input.path }} is empty."

  summarise:
    each: steps.load.output | chunks(vars.chunk_size)
    as: part
    carry: ""
    prompt: ../prompts/summarise/update.md
    routes:
      - end: {summary: "{{ output }}"}
