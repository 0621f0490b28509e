version: 1
input: ../schemas/order.yaml
steps:
  rate:
    each: input.lines
    prompt: {text: "{{ item.name }}"}  # expect: unknown-field
    output: ../schemas/verdict.yaml
    degrade: {skip: true}
    routes:
      - goto: both
        with:
          kind: "{{ output.kind }}"  # expect: type-mismatch
          all: "{% for one in steps.rate.items %}{{ one.output.kind }}{% endfor %}"  # expect: maybe-missing
  both:
    parallel:
      first:
        workflow: called.yaml
        args: {amount: "{{ input.placed }}"}  # expect: type-mismatch
      second:
        workflow: called.yaml
        args: {amount: 1}
      third:
        set: "{{ steps.first.output }}"  # expect: unknown-step
    routes:
      - {when: output.frist, end: 1}  # expect: unknown-field
      - {end: "{{ output.second.net }}"}  # expect: unknown-field
