version: 1
input: {type: object, required: [amount], properties: {amount: {type: number}, rate: {type: number, default: 0.2}}}
steps:
  add_tax:
    set: {gross: "{{ input.amount * (1 + input.rate) }}"}
