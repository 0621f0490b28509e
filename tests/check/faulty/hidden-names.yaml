version: 1
input: ../schemas/ticket.yaml
steps:
  mark:
    each: input.tags
    parallel:
      spots:
        prompt: {text: "Mark {{ item }}."}
        output: {type: array, items: {type: object, required: [at], properties: {at: {type: integer}}}}
        rules:
          - {each: output, check: item.at == index, message: No.}  # expect: hidden-name
          - {each: output, check: item.at == item.at, message: No.}  # expect: hidden-name
    retry: {attempts: 3}  # expect: no-effect
