version: 1
workflow: own-prompt.json
cases:
  - name: a recorded run
    recorded: 4d25d2d88ca4
    input: {}
    run_id: 42a46f328460d0a9
    replies:
      read:
        - $text: bug.
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [output] {"enum": ["bug", "2"]}
            [user] Go.
        - $text: '"2"'
          model: openai/gpt-4o-mini
          mode: schema
          usage: {input_tokens: 11, output_tokens: 7, cost: 5.85e-06}
          request: |
            [the first 2 of 4 parts as before]
            [assistant] bug.
            [user] Again. The reply is not valid: it has no JSON value
    expect:
      status: completed
      path: [read]
      structured: "2"
