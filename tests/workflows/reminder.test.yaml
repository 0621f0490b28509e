# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/reminder.yaml
cases:
  - name: the date reaches the second prompt as JSON
    input: {text: Your check-up is on the 14th of March 2031.}
    replies:
      find: [{year: 2031, month: 3, day: 14}]
      write: [Your check-up is on 14 March.]
    expect:
      path: [find, write]
      structured: null
      raw_answer: Your check-up is on 14 March.
      prompts:
        write: '{"year": 2031, "month": 3, "day": 14}'
