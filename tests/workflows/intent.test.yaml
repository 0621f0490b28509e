# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/intent.yaml
cases:
  - name: a sure answer stands
    input: {text: Where is my parcel?}
    replies:
      classify: [{$value: {intent: delivery}, confidence: 0.97}]
    expect:
      status: completed
      structured: {intent: delivery}
      path: [classify]

  - name: a person settles a doubtful one
    profile: tuned
    input: &boots {text: "I returned the boots, but the money is still not back on my card."}
    replies:
      classify: [{$value: {intent: billing}, confidence: 0.55}]
    answers:
      review: [{intent: returns}]
    expect:
      structured: {intent: returns}
      path: [classify, review]

  - name: a person takes over when the model gives no valid answer
    input: *boots
    replies:
      classify: [{intent: refund}, {intent: refund}]
    answers:
      review: [{intent: returns}]
    expect:
      structured: {intent: returns}
      path: [classify, review]
