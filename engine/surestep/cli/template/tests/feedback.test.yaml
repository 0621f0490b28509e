# yaml-language-server: $schema=../schemas/test.schema.json
version: 1
workflow: ../workflows/feedback.yaml
cases:
  - name: a problem goes to support
    input: {text: The app crashes when I save.}
    replies:
      classify: [{quote: The app crashes, kind: problem}]
    expect:
      status: completed
      structured: {queue: support}
      prompts:
        classify: The app crashes when I save.

  - name: an invented quote is repaired
    input: {text: Please add a dark theme.}
    replies:
      classify:
        - {quote: I want night mode, kind: idea}
        - {quote: add a dark theme, kind: idea}
    expect:
      status: completed
      structured: {queue: product, quote: add a dark theme}

  - name: without a valid reply a person takes over
    input: {text: Hello}
    replies:
      classify: [I am not sure., I still cannot tell.]
    expect:
      path: [classify, hand_over]
      structured: {queue: person}
      warnings: [not valid]
