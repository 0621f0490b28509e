# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/expense-policy.yaml
cases:
  - name: the finding is the result
    input: {purpose: Train to the fair, amount: 240}
    replies:
      judge: [{reason: It is travel., covered: true}]
    expect:
      structured: {reason: It is travel., covered: true}
      prompts:
        judge: Train to the fair

  - name: a refusal leaves no value
    input: {purpose: Train to the fair, amount: 240}
    replies:
      judge: [{$refusal: I can't help with that.}]
    expect: {status: degraded, structured: null, stopped_at: judge}
