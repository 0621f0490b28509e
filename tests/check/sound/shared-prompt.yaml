version: 1
steps:
  pick:
    ask: Formal?
    output: {type: boolean}
    routes:
      - {when: output, goto: formal, with: {tone: formal, signature: The team}}
      - {when: not output, goto: informal, with: {tone: informal}}
  formal: {prompt: prompts/letter.md}
  informal: {prompt: prompts/letter.md}
