version: 1
tools:
  price: {input: count.json, output: count.json, description: Looks a price up, idempotent: true}
  charge: {input: count.json, output: count.json, description: Takes money, confirm: true}
steps:
  talk:
    prompt: {text: "Ask how many parcels there are. Today is {{ run.today }}."}
    chat: true
    tools: [price]
    output: count.json
    routes: [goto: pack]
  pack:
    workflow: pack.yaml
    args: "{{ steps.talk.output }}"
    routes: [goto: note]
  note:
    ask: Any note for the driver?
    routes: [goto: pay]
  pay:
    call: charge
    args: {n: "{{ steps.pack.output.weight }}"}
    routes:
      - end: {paid: "{{ output.n }}", fragile: "{{ steps.pack.output.fragile }}", note: "{{ steps.note.output }}"}
