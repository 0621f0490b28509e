version: 1
input: ../schemas/order.yaml
steps:
  compute:
    set:
      sum: "{{ input.placed + 1 }}"  # expect: type-mismatch
      order: "{{ input.placed > 3 }}"  # expect: type-mismatch
      filter: "{{ input.lines | upper | length }}"  # expect: type-mismatch
      argument: "{{ input.placed | truncate('ten') }}"  # expect: type-mismatch
      fraction: "{{ range(input.lines | length / 2) }}"  # expect: type-mismatch
      key_of_list: "{{ input.lines.sku }}"  # expect: type-mismatch
      loop: "{% for each in input.placed %}{{ each.a }}{% endfor %}"  # expect: type-mismatch
      pairs: "{% for sku, price in input.prices %}{{ price + 1 }}{% endfor %}"  # expect: type-mismatch
      indexed: "{{ input.lines | map(attribute=0) }}"  # expect: type-mismatch
      adds_text: "{{ input.lines | sum(attribute='sku') }}"  # expect: type-mismatch
      sorts_objects: "{{ input.lines | sort }}"  # expect: type-mismatch
      applied: "{{ input.lines | map(attribute='price') | map('upper') }}"  # expect: type-mismatch
      placeholder: "{{ '%d' | format(input.placed) }}"  # expect: type-mismatch
      test: "{{ input.placed is odd }}"  # expect: type-mismatch
      attribute: "{{ input.lines | map(attribute='prise') | sum }}"  # expect: unknown-field
      optional: "{{ input.lines | sum(attribute='discount') }}"  # expect: maybe-missing
      selected: "{{ input.lines | selectattr('state', 'eq', 'opne') }}"  # expect: impossible-value
      map_key: "{{ input.prices.tea }}"  # expect: maybe-missing
      lookup: "{% for l in input.lines %}{{ {'open': 1}[l.state] }}{% endfor %}"  # expect: maybe-missing
    routes: [{goto: fan}]
  fan:
    each: input.placed  # expect: type-mismatch
    prompt: {text: "{{ item.sku }}"}
    attach: ["{{ input.prices }}"]  # expect: type-mismatch
    routes:
      - {when: item, goto: fan, max: 1}  # expect: unknown-name
      - {goto: fan, max: input.placed}  # expect: type-mismatch
      - {end: "{{ output.first }}"}  # expect: type-mismatch
