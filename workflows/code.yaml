# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: code
description: Writes a function, runs its tests, and repairs it from their output, three times at most.
input:
  type: object
  properties:
    task: {type: string}
    tests: {type: string, description: Statements that fail if the code is wrong}
  required: [task, tests]
tools:
  run_tests:
    command: [python3, -I, "-"]
    stdin: "{{ args.program }}"
    input: {type: object, properties: {program: {type: string}}, required: [program]}
    ok: [1]
    timeout: 30
    confirm: true
profiles:
  unattended:
    description: Runs the model's code without asking. Use it only in a sandbox.
    tools: {run_tests: {confirm: false}}
steps:
  write:
    prompt: ../prompts/code/write.md
    output:
      type: object
      properties:
        code: {type: string}
      required: [code]
      additionalProperties: false
    routes:
      - goto: test

  test:
    call: run_tests
    args: {program: "{{ steps.write.output.code }}\n\n{{ input.tests }}"}
    routes:
      - when: output.status == 0
        end: {code: "{{ steps.write.output.code }}", repairs: "{{ steps.write.visits - 1 }}"}
      - goto: write
        with: {code: "{{ steps.write.output.code }}", failure: "{{ output.stderr }}"}
        max: 3
      - fail: "The tests still fail after three repairs: {{ output.stderr }}"
