# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/multiply.yaml
cases:
  - name: the product comes from the tool
    input: {question: "What is 347 times 29?"}
    live: [multiply]
    replies:
      solve:
        - {$call: multiply, args: {a: 347, b: 29}}
        - {$value: {product: 10063}, text: It is 10063.}
    expect:
      structured: {product: 10063}
      raw_answer: It is 10063.
      events: [{type: tool_called, result: 10063}]

  - name: a guess is sent back to the tool
    input: {question: "What is 6 times 7?"}
    replies:
      solve:
        - {product: 41}
        - {$call: multiply, args: {a: 6, b: 7}}
        - {$value: {product: 42}, text: It is 42.}
    tools:
      multiply: [42]
    expect:
      structured: {product: 42}
      calls:
        multiply: [{a: 6, b: 7}]
      events: [structured_repair_attempt, tool_called]
