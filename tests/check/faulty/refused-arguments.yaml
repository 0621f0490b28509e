version: 1
input: ../schemas/ticket.yaml
steps:
  shape:
    set:
      batch: "{{ input.text | list | batch(0, input.text) }}"  # expect: type-mismatch a size of 1 or more
      split: "{{ input.text | split('') }}"  # expect: type-mismatch a separator that is not empty
      truncate: "{{ input.text | truncate(2) }}"  # expect: type-mismatch room for its `end`
      center: "{{ input.text | center(-1) }}"  # expect: type-mismatch A width must be
      indent: "{{ input.text | indent(5000, first=true) }}"  # expect: type-mismatch A width must be
      wordwrap: "{{ input.text | split | map('wordwrap', 0) }}"  # expect: type-mismatch a width of 1 or more
      tojson: "{{ input | tojson(indent=-1) }}"  # expect: type-mismatch A width must be
      base: "{{ input.text | int(base=1) }}"  # expect: type-mismatch from 2 to 36
      round: "{{ input.text | float | round(2000) }}"  # expect: type-mismatch at most 100 places
      range: "{{ range(1, 5, 0) }}"  # expect: type-mismatch step can't be 0
      slice: "{{ input.text[::0] }}"  # expect: type-mismatch step can't be 0
      quotient: "{{ input.text | length // 0 }}"  # expect: type-mismatch divides by zero
      divisor: "{{ input.text | length is divisibleby(0) }}"  # expect: type-mismatch divides by zero
      kind: "{{ input.text | center('wide') }}"  # expect: type-mismatch for `width`
      accepted: "{{ input.text[::-1] | truncate(2, end='') | center(0) | split(none) | batch(1) }}"
      computed: "{{ input.text | truncate(2, end=input.text[:1]) }}"
