# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/triage.yaml
cases:
  - name: a refund above the price is repaired
    input: {text: Charged twice, paid: 20}
    replies:
      classify: [{kind: billing, refund: 900}, {kind: billing, refund: 20}]
      reply: [We refund $20.]
    expect:
      status: completed
      path: [classify, reply]
      structured: {queue: billing, refund: 20}
      raw_answer: We refund $20.
      prompts:
        classify: refund must be at most 20
        reply: we are refunding $20

  - name: a bug in a sloppy reply is mended without a second call
    input: {text: The export is empty, paid: 0}
    replies:
      classify: ["Sure! ```json\n{'kind': 'bug', 'refund': '0',}\n```"]
    expect:
      structured: {queue: bug, refund: 0}
      events: [{type: structured_validated, mended: true, repaired: false}]

  - name: a person takes over when the repairs run out
    input: {text: Charged twice, paid: 20}
    replies:
      classify: [{$value: {kind: billing, refund: 900}, times: 3}]
    expect:
      status: completed
      path: [classify, hand_over]
      structured: {queue: human, refund: 0}
      warnings: [refund must be at most 20]

  - name: a rate limit is waited out
    input: {text: "How do I export?", paid: 0}
    replies:
      classify: [{$error: rate_limit, retry_after: 60}, {kind: question, refund: 0}]
    expect:
      structured: {queue: question}
      events: [call_retried]
