version: 1
workflow: stock.yaml
cases:
  - name: A1
    recorded: fb7f720df074
    input: {sku: A1}
    run_id: 08a14fd2844b379a
    now: '2026-12-29T10:03:09.247794+00:00'
    signatures:
      stock:
        description: How many are in stock.
        input:
          additionalProperties: false
          properties:
            sku: {type: string}
          required: [sku]
          type: object
        output: {type: integer}
    replies:
      count:
        - $calls:
            - tool: stock
              args: {sku: A1}
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [output] {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
            [offers stock] How many are in stock.
            {"additionalProperties": false, "properties": {"sku": {"type": "string"}}, "required": ["sku"], "type": "object"}
            [user] How many of A1 are left on 2026-12-29?
        - $text: Plenty.
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [the first 3 of 5 parts as before]
            [assistant]
            [calls stock] {"sku": "A1"}
            [tool] 7
        - $text: '{"n": 7}'
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [the first 5 of 7 parts as before]
            [assistant] Plenty.
            [user] Your reply was not accepted:
            - it has no JSON value
            Use a tool first if you need to. Reply with the whole corrected JSON.
    tools:
      stock: [7]
    expect:
      status: completed
      path: [count]
      structured: {n: 7}
      calls:
        stock:
          - {sku: A1}
