version: 1
input: ../schemas/ticket.yaml
steps:
  filled:
    set: "{% if (input.note or 'none') | trim %}{{ input.note }}{% endif %}"  # expect: maybe-missing
    routes: [{goto: otherwise}]
  otherwise:
    set: "{% if not (input.note or '') | trim %}{{ input.note }}{% endif %}"  # expect: maybe-missing
