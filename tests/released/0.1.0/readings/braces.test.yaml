version: 1
workflow: braces.json
cases:
  - name: a recorded run
    recorded: a7a44a45120f
    input: {}
    run_id: 2c0607b833796d3d
    replies:
      read:
        - $text: '{{"note": "first"}}'
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [output] {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}
            [user] Go.
        - $text: '{"note": "$\alpha$"}'
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [the first 2 of 4 parts as before]
            [assistant] {{"note": "first"}}
            [user] Your reply was not accepted:
            - the JSON has brackets that do not match
            Reply with the whole corrected JSON.
        - $text: '{"note": "second"}'
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [the first 2 of 4 parts as before]
            [assistant] {"note": "$\alpha$"}
            [user] Your reply was not accepted:
            - the JSON has a backslash that starts no escape: write a backslash as \\
            Reply with the whole corrected JSON.
    expect:
      status: completed
      path: [read]
      structured: {note: second}
