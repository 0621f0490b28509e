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
