# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/code.yaml
cases:
  - name: the tests' output goes back to the model
    input: &task {task: Double a number., tests: assert double(3) == 6}
    replies:
      write: [{code: "double = lambda n: n + 2"}, {code: "double = lambda n: n * 2"}]
    answers:
      test: [true, true]
    tools:
      run_tests:
        - &failure {status: 1, stdout: "", stderr: AssertionError}
        - {status: 0, stdout: "", stderr: ""}
    expect:
      status: completed
      structured: {code: "double = lambda n: n * 2", repairs: 1}
      prompts:
        write: ["Your last attempt was: double = lambda n: n + 2", AssertionError]

  - name: it gives up after three repairs
    profile: unattended
    input: *task
    replies:
      write: [{$value: {code: "double = abs"}, times: 4}]
    tools:
      run_tests: [{$value: *failure, times: 4}]
    expect:
      error: "still fail after three repairs: AssertionError"

  - name: nothing runs until a person agrees
    input: *task
    replies:
      write: [{code: "double = abs"}]
    expect:
      waiting: [{kind: confirm}]
      calls: {run_tests: []}
