version: 1
workflow: order.yaml
cases:
  - name: A7
    recorded: d9e370745421
    input: {id: A7}
    run_id: dbc619875315754c
    now: '2026-12-25T21:46:07+00:00'
    signatures:
      track:
        description: Says where an order is.
        input:
          additionalProperties: false
          properties:
            id: {type: string}
          required: [id]
          type: object
        output: {additionalProperties: true, type: object}
    replies:
      estimate:
        - $error: rate_limit
          message: Busy.
          retry_after: 0.01
          model: scripted
          mode: tool
          request: |
            [output] {"type": "object", "properties": {"days": {"type": "integer"}}, "required": ["days"]}
            [offers track] Says where an order is.
            {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]}
            [user] Today is 2026-12-25. In how many days does order A7 arrive?
        - $calls:
            - tool: track
              args: {id: A7}
          model: scripted
          mode: tool
          usage: {input_tokens: 0, output_tokens: 0}
          request: |
            [the first 3 of 3 parts as before]
        - $calls:
            - tool: final_response
              args:
                structured: {days: 3}
          model: scripted
          mode: tool
          usage: {input_tokens: 0, output_tokens: 0}
          request: |
            [the first 3 of 5 parts as before]
            [assistant]
            [calls track] {"id": "A7"}
            [tool] {"days_left": 3}
    tools:
      track:
        - {days_left: 3}
    answers:
      confirm: [true]
    expect:
      status: completed
      path: [estimate, confirm]
      structured: {days: 3, confirmed: true}
      calls:
        track:
          - {id: A7}
