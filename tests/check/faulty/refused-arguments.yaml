version: 1
input: ../schemas/ticket.yaml
steps:
  shape:
    set:
      batch: "{{ input.text | list | batch(0, input.text) }}"  # expect: always-fails a size of 1 or more
      split: "{{ input.text | split('') }}"  # expect: always-fails a separator that is not empty
      truncate: "{{ input.text | truncate(2) }}"  # expect: always-fails room for its `end`
      center: "{{ input.text | center(-1) }}"  # expect: always-fails A width must be
      indent: "{{ input.text | indent(5000, first=true) }}"  # expect: always-fails A width must be
      wordwrap: "{{ input.text | split | map('wordwrap', 0) }}"  # expect: always-fails a width of 1 or more
      tojson: "{{ input | tojson(indent=-1) }}"  # expect: always-fails A width must be
      base: "{{ input.text | int(base=1) }}"  # expect: always-fails from 2 to 36
      round: "{{ input.text | float | round(2000) }}"  # expect: always-fails at most 100 places
      range: "{{ range(1, 5, 0) }}"  # expect: always-fails step can't be 0
      slice: "{{ input.text[::0] }}"  # expect: always-fails step can't be 0
      quotient: "{{ input.text | length // 0 }}"  # expect: always-fails divides by zero
      divisor: "{{ input.text | length is divisibleby(0) }}"  # expect: always-fails divides by zero
      kind: "{{ input.text | center('wide') }}"  # expect: type-mismatch for `width`
      accepted: "{{ input.text[::-1] | truncate(2, end='') | center(0) | split(none) | batch(1) }}"
      computed: "{{ input.text | truncate(2, end=input.text[:1]) }}"
