# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: job
description: Starts a job over HTTP, polls until it is done, and explains its result.
input:
  type: object
  properties:
    query: {type: string}
  required: [query]
vars:
  api: http://localhost:8080
  pause: 5
  polls: 60
tools:
  start_job:
    http: {method: POST, url: "{{ vars.api }}/jobs"}
    input: {type: object, properties: {query: {type: string}}, required: [query]}
    output: {type: object, properties: {id: {type: string}}, required: [id]}
  get_job:
    http: {url: "{{ vars.api }}/jobs/{{ args.id }}"}
    input: {type: object, properties: {id: {type: string}}, required: [id]}
    output: ../schemas/job.json
    idempotent: true
steps:
  start:
    call: start_job
    args: {query: "{{ input.query }}"}
    routes:
      - goto: poll

  poll:
    call: get_job
    args: {id: "{{ steps.start.output.id }}"}
    routes:
      - when: output.status == 'done'
        goto: explain
        with: {result: "{{ output.result }}"}
      - when: output.status == 'failed'
        fail: "The job failed: {{ output.reason }}"
      - goto: pause
        max: vars.polls - 1
      - fail: "Job {{ steps.start.output.id }} is still {{ output.status }} after {{ vars.polls }} polls."

  pause:
    wait: "{{ vars.pause }}"
    routes:
      - goto: poll

  explain:
    prompt: ../prompts/job/explain.md
    routes:
      - end: {result: "{{ state.result }}", explanation: "{{ output }}"}
