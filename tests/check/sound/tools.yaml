version: 1
input: ../schemas/ticket.yaml
defaults:
  model: "{{ env.MODEL | default('openai/gpt-4o-mini') }}"
  params: {api_key: "{{ env.KEY }}", temperature: 0}
tools:
  order:
    http:
      url: "{{ env.SHOP }}/orders/{{ args.id }}"
      headers: {Authorization: "Bearer {{ env.TOKEN }}", X-Run: "{{ run.id }}"}
      query: {page: "{{ args.page }}"}
    input: {type: object, required: [id], properties: {id: {type: string}, page: {type: integer, default: 1}}}
    output: ../schemas/order.yaml
  book:
    confirm: true
    input: {type: object, required: [sku], properties: {sku: {type: string}}}
    output: {type: object, required: [ok], properties: {ok: {type: boolean}}}
  count: {command: [wc, -w], stdin: "{{ args }}"}
steps:
  look_up:
    call: order
    args: {id: "{{ input.text }}"}
    routes:
      - {when: output.lines, goto: choose, with: {id: "{{ calls.order[0].args.id }}"}}
      - {goto: words}
  choose:
    prompt: {text: "Choose from {{ steps.look_up.output.lines[0].sku }}"}
    tools: [order]
    output: {type: string}
    rules:
      - check: output in calls.order | map(attribute='result.lines') | flatten | map(attribute='sku')
        message: Choose one of the lines.
    routes:
      - {goto: talk, message: "I chose {{ output }}"}
  talk:
    prompt: {text: Help them book.}
    chat: true
    tools: [book]
    routes:
      - {after: book, when: result.ok, goto: done, with: {sku: "{{ args.sku }}"}}
      - {after: book, goto: talk}
  done:
    set: "{{ state.sku }} {{ (steps.talk.calls.book | last).result.ok }}"
  words:
    call: count
    args: {text: "{{ input.text }}"}
    routes:
      - {when: output, end: "{{ output }}"}
      - {when: not output, fail: No words.}
