# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/review.yaml
cases:
  - name: a finding fails the job
    input: {diff: "+const password = 'letmein';"}
    replies:
      review:
        - findings: [{quote: "password = 'letmein'", rule: secret, advice: Read it from the environment.}]
    expect:
      status: completed
      exit: 1
      structured: {findings: [{rule: secret}]}
      prompts:
        review: "secret: A password, key or token"

  - name: a finding about code that is not there is repaired away
    input: &harmless {diff: "+const retries = 3;"}
    replies:
      review:
        - findings: [{quote: eval(input), rule: injection, advice: Parse it.}]
        - findings: []
    expect:
      exit: null
      structured: {findings: []}
      prompts:
        review: The diff does not contain `eval(input)`

  - name: a review that keeps to no rule of the rubric is no pass
    input: *harmless
    replies:
      review:
        - {$value: {findings: [{quote: retries = 3, rule: style, advice: Name it better.}]}, times: 2}
    expect:
      status: degraded
      structured: null
