version: 1
input: ../schemas/ticket.yaml
defaults:
  api_base: "{{ input.tier }}"  # expect: unknown-name
steps:
  classify:
    prompt: prompts/classify.md
    system: {text: "{{ output.kind }}"}  # expect: unknown-name
    output: ../schemas/verdict.yaml
    rules:
      - check: outptu.score > 1  # expect: unknown-name
        message: "{{ item }}"  # expect: unknown-name
    degrade: {fail: "{{ error.mesage }}"}  # expect: unknown-field
    routes:
      - when: output.kind == billing  # expect: unknown-name
        end: "{{ env.HOME }}"  # expect: unknown-name
      - when: output.urgent
        goto: classify
        max: output.score  # expect: unknown-name
      - end: "{{ error.message }}"  # expect: unknown-name
