version: 1
input: {type: object, required: [sku], properties: {sku: {type: string}}}
tools:
  stock: {python: "tools.py:stock"}
steps:
  count:
    prompt: {text: "How many of {{ input.sku }} are left on {{ run.today }}?"}
    tools: [stock]
    output: count.json
