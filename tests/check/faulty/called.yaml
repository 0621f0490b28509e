version: 1
input: {type: object, required: [amount], properties: {amount: {type: number}}}
steps:
  add_tax:
    set: {gross: "{{ input.amount * input.rate }}"}  # expect: unknown-field
