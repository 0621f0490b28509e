version: 1
input: ../schemas/ticket.yaml
tools:
  order:
    http:
      url: "https://shop.example/{{ args.idd }}"  # expect: unknown-field
      headers: {X-Tier: "{{ input.tier }}"}  # expect: unknown-name
      query: {page: "{{ args.page }}"}  # expect: maybe-missing
    input: {type: object, required: [id], properties: {id: {type: string}, page: {type: integer}}}
    output: ../schemas/order.yaml
  notes: {mcp: {command: [notes, "{{ args.id }}"]}}  # expect: unknown-name
steps:
  look_up:
    call: order
    args: {id: "{{ input.paid }}"}  # expect: type-mismatch
    routes: [{goto: no_args}]
  no_args:  # expect: maybe-missing `id`
    call: order
    routes: [{goto: misnamed}]
  misnamed:
    call: ordr  # expect: unknown-tool
    routes: [{goto: choose, with: {a: "{{ output.lines[0].sku }}"}}]
  choose:
    prompt: {text: Choose.}
    tools: [order]
    rules:
      - {check: calls.orders, message: Look first.}  # expect: unknown-tool
      - {check: "calls.order[0].result.lines | length", message: Look first.}  # expect: maybe-missing
    routes:
      - {after: order, when: result.line, end: "{{ output }}"}  # expect: unknown-field; unknown-name
      - {after: order, goto: last}
      - {goto: last, with: {a: "{{ result }}"}}  # expect: unknown-name
  last:
    set: "{{ steps.choose.output | upper }}"  # expect: maybe-missing choose (after order) → last
