# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/jury.yaml
cases:
  - name: the majority decides
    input: &claim {claim: A tomato is a fruit.}
    replies:
      judge:
        - &wrong {reason: Cooks call it a vegetable., verdict: wrong}
        - &right {reason: It holds the seeds., verdict: right}
        - *right
    expect:
      status: completed
      structured: {verdict: right, votes: {right: 2, wrong: 1}}

  - name: one vote of three is no majority, even if it is the only one
    input: *claim
    replies:
      judge: [*right, {$refusal: I can't say.}, {$error: auth}]
    expect:
      status: degraded
      structured: {verdict: undecided, votes: {right: 1}}
