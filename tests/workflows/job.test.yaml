# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/job.yaml
cases:
  - name: it polls until the job is done
    input: &query {query: Orders by month}
    tools:
      start_job: [{id: j7}]
      get_job: [{status: queued}, {$error: outage}, {status: done, result: {January: 12}}]
    replies:
      explain: [There were 12 orders in January.]
    expect:
      status: completed
      path: [start, poll, pause, poll, explain]
      structured: {result: {January: 12}, explanation: There were 12 orders in January.}
      prompts:
        explain: '{"January": 12}'

  - name: a failed job fails the run with its reason
    input: *query
    tools:
      start_job: [{id: j7}]
      get_job: [{status: failed, reason: No such table}]
    expect:
      error: "The job failed: No such table"

  - name: it gives up on a job that never ends
    input: *query
    vars: {polls: 3}
    tools:
      start_job: [{id: j7}]
      get_job: [{$value: {status: running}, times: 3}]
    expect:
      error: Job j7 is still running after 3 polls.
