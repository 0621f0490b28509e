version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    set:
      silenced: "{{ input.note }}"  # surestep: ignore[maybe-missing]
      other_code: "{{ input.nope }}"  # surestep: ignore[maybe-missing]  # expect: unknown-field
