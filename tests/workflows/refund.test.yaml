# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/refund.yaml
cases:
  - name: a part is paid back once the payment is approved
    input: &lamp {order: A-1042, amount: 80, complaint: The shade is cracked.}
    answers:
      decide: [&half {amount: 40, reason: damaged}]
      pay: [true]
    tools:
      pay: [refund-A-1042]
    expect:
      structured: {refunded: 40}

  - name: nothing is paid without approval
    input: *lamp
    answers:
      decide: [*half]
      pay: [false]
    expect:
      status: degraded
      structured: {refunded: 0}

  - name: more than was asked for is refused
    input: *lamp
    answers:
      decide: [{amount: 81, reason: goodwill}, {amount: 0, reason: goodwill}]
    expect:
      path: [decide]
      structured: {refunded: 0}

  - name: a week of silence pays nothing
    input: *lamp
    answers:
      decide: [{$timeout: true}]
    expect:
      status: degraded
      structured: {refunded: 0}
