version: 1
input:
  type: object
  required: [kind, note, counts]
  properties:
    kind: {enum: [billing, bug]}
    note: {type: [string, "null"]}
    counts: {type: array, items: {type: integer}}
steps:
  count:
    set: "{{ input.counts }}"
    routes:
      - {when: input.kind | lower == 'Billing', end: 1} # expect: impossible-value billing
      - {when: "output | select('gt', 5) | length > 0", goto: large}
      - {when: output | all, end: "{{ output[0] }}"} # expect: maybe-missing may be empty
      - {when: input.note | default('') | trim != 'x', end: "{{ input.note | upper }}"} # expect: maybe-missing null
      - goto: recount
  large:
    set:
      - "{{ steps.count.output | select('gt', 9) | first }}" # expect: maybe-missing may be empty
      - "{{ input.kind * 2 }}" # expect: type-mismatch `input.kind` is text
      - "{{ 2 * input.counts }}" # expect: type-mismatch `input.counts` is a list
      - "{{ run.today | date_format('%Q') }}" # expect: syntax has no `%Q`
  recount:
    set: 1
    rules: [{check: steps.recount.visits % 2 == 0, message: odd}]
    routes:
      - {when: steps.recount.visits % 2 == 0, end: 1} # expect: missing-route
