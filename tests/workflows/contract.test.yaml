# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/contract.yaml
cases:
  - name: only risky clauses are summed up
    input:
      clauses: [Due in 30 days., Prices may rise at any time.]
    replies:
      review:
        - {reason: It is usual., risk: low}
        - {reason: There is no cap., risk: high}
      sum_up: [Ask for a cap on prices.]
    expect:
      status: completed
      structured: {risky: [1], unread: []}
      prompts:
        sum_up: [Prices may rise at any time., {$not: Due in 30 days.}]

  - name: a clause without a valid review is listed as unread
    input:
      clauses: [Due in 30 days., Notice is 60 days.]
    replies:
      review:
        - {$cut_off: '{"reason": "It is'}
        - {reason: It is usual., risk: medium}
        - {reason: It is fair., risk: low}
    expect:
      status: degraded
      path: [review]
      structured: {risky: [], unread: [0]}
