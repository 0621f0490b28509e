version: 1
input: ../schemas/ticket.yaml
steps:
  bare:
    set: "{{ input.note }}"  # expect: maybe-missing
    routes: [goto: nested]
  nested:
    set: "In {{ input.customer.address.city }}"  # expect: maybe-missing
    routes: [goto: wrong_side]
  wrong_side:
    set: "{% if input.note %}a{% else %}{{ input.note }}{% endif %}"  # expect: maybe-missing
    routes: [goto: after_the_if]
  after_the_if:
    set: "{% if input.note %}a{% endif %}{{ input.note }}"  # expect: maybe-missing
    routes: [goto: either]
  either:
    set: "{% if input.note or input.coupon %}{{ input.note }}{% endif %}"  # expect: maybe-missing
    routes: [goto: wrong_order]
  wrong_order:
    set: "{{ input.note | length > 1 and input.note is defined }}"  # expect: maybe-missing
    routes: [goto: unequal]
  unequal:
    set: "{{ input.note if input.note != 'x' else '' }}"  # expect: maybe-missing
    routes: [goto: not_none]
  not_none:
    set: "{{ input.note if input.note is not none else '' }}"  # expect: maybe-missing
    routes: [goto: still_null]
  still_null:
    set: "{{ input.coupon is defined and input.coupon | upper }}"  # expect: maybe-missing
    routes: [goto: weak_default]
  weak_default:
    set: "{{ input.note | default(input.coupon) }}"  # expect: maybe-missing
    routes: [goto: empty]
  empty:
    set: "{{ input.tags[0] }}"  # expect: maybe-missing
    routes: [goto: first]
  first:
    set: "{{ input.tags | first }}"  # expect: maybe-missing
    routes: [goto: too_short]
  too_short:
    set: "{{ input.tags[1] if input.tags | length > 0 else '' }}"  # expect: maybe-missing
    routes: [goto: from_data]
  from_data:
    set: "{{ input.tags[input.rounds] }}"  # expect: maybe-missing
    routes: [goto: member]
  member:
    set: "{{ input.note in ['a'] }}"  # expect: maybe-missing
    routes: [goto: half_set]
  half_set:
    set: "{% if input.paid %}{% set a = 1 %}{% endif %}{{ a }}"  # expect: maybe-missing
    routes: [goto: previous]
  previous:
    set: "{% for tag in input.tags %}{{ loop.previtem }}{% endfor %}"  # expect: maybe-missing
    routes: [goto: twice]
  twice:
    set: "{{ input.customer.address.city }} {{ input.customer.address.city }}"  # expect: maybe-missing
