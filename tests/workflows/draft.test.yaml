# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/draft.yaml
cases:
  - name: the advice goes into the next draft
    input: {product: a bottle}
    replies:
      write: [The best bottle ever., A steel bottle that holds a litre.]
      critique:
        - {advice: Say what it is made of., approved: false}
        - {advice: None., approved: true}
    expect:
      path: [write, critique, write, critique]
      structured: {text: A steel bottle that holds a litre., approved: true, drafts: 2}
      prompts:
        write: "Improve it with this advice: Say what it is made of."

  - name: it stops after two rewrites
    input: {product: a bottle}
    replies:
      write: [One., Two., Three.]
      critique: [{$value: {advice: Be concrete., approved: false}, times: 3}]
    expect:
      structured: {text: Three., approved: false, drafts: 3}
