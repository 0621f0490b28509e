version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    set:
      silenced: "{{ input.note }}"  # surestep: ignore[maybe-missing]
      not_covered: "{{ input.note | upper }}"  # expect: maybe-missing
      other_code: "{{ input.nope }}"  # surestep: ignore[maybe-missing]  # expect: unknown-field
