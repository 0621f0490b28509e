version: 1
defaults: {model: openai/gpt-4o-mini}
steps:
  enforced:  # expect: provider-limit
    prompt: {text: List the prices.}
    output: ../schemas/order.yaml
    mode: schema
    routes: [{goto: automatic}]
  automatic:
    prompt: {text: List the prices.}
    output: ../schemas/order.yaml
    routes: [{goto: sayable}]
  sayable:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    mode: schema
    routes: [{goto: bare_union}]
  bare_union:  # expect: provider-limit
    prompt: {text: Say how to reach them.}
    output: &contact
      type: object
      anyOf:
        - {properties: {email: {type: string}}, required: [email]}
        - {properties: {phone: {type: string}}, required: [phone]}
    mode: schema
    routes: [{goto: union_beside_an_answer}]
  union_beside_an_answer:
    prompt: {text: Say how to reach them.}
    output: *contact
    answer: true
    mode: schema
