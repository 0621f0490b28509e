version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    set:
      bare: "{{ input.note }}"  # expect: maybe-missing
      nested: "In {{ input.customer.address.city }}"  # expect: maybe-missing
      wrong_side: "{% if input.note %}a{% else %}{{ input.note }}{% endif %}"  # expect: maybe-missing
      after_the_if: "{% if input.note %}a{% endif %}{{ input.note }}"  # expect: maybe-missing
      either: "{% if input.note or input.coupon %}{{ input.note }}{% endif %}"  # expect: maybe-missing
      wrong_order: "{{ input.note | length > 1 and input.note is defined }}"  # expect: maybe-missing
      unequal: "{{ input.note if input.note != 'x' else '' }}"  # expect: maybe-missing
      not_none: "{{ input.note if input.note is not none else '' }}"  # expect: maybe-missing
      still_null: "{{ input.coupon is defined and input.coupon | upper }}"  # expect: maybe-missing
      weak_default: "{{ input.note | default(input.coupon) }}"  # expect: maybe-missing
      empty: "{{ input.tags[0] }}"  # expect: maybe-missing
      first: "{{ input.tags | first }}"  # expect: maybe-missing
      too_short: "{{ input.tags[1] if input.tags | length > 0 else '' }}"  # expect: maybe-missing
      from_data: "{{ input.tags[input.rounds] }}"  # expect: maybe-missing
      member: "{{ input.note in ['a'] }}"  # expect: maybe-missing
      half_set: "{% if input.paid %}{% set a = 1 %}{% endif %}{{ a }}"  # expect: maybe-missing
      previous: "{% for tag in input.tags %}{{ loop.previtem }}{% endfor %}"  # expect: maybe-missing
      twice: "{{ input.customer.address.city }} {{ input.customer.address.city }}"  # expect: maybe-missing
