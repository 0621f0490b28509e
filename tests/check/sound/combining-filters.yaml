version: 1
input:
  type: object
  required: [text, votes]
  properties:
    text: {type: string, minLength: 1}
    votes: {type: array, minItems: 1, items: {enum: [pass, fail]}}
steps:
  parse:
    set: "{{ input.text | fromjson }}"
    output: {type: object, required: [n], properties: {n: {type: integer}}}
    routes: [{goto: count, with: {seen: "{{ output }}"}}]
  count:
    set:
      winner: "{{ input.votes | tally | keys | first }}"
      passes: "{{ (input.votes | tally).pass | default(0) + state.seen.n }}"
      start: "{{ input.text | chunks(100) | first | upper }}"
      pairs: "{% for vote, n in input.votes | zip(range(3)) %}{{ vote | upper }}{{ n + 1 }}{% endfor %}"
      fields: "{{ input.text | regex_findall('(\\w+)=(\\w+)') | from_items | values | map('upper') }}"
      named: "{{ (['a', 'b'] | zip([1, 'x']) | from_items).a + 1 }}"
    routes:
      - {when: output.winner == 'pass', end: true}
      - goto: count
        max: 3
        with: {seen: "{{ state.seen | combine({input.text: 1}, {'n': state.seen.n + 1}, recursive=true) }}"}
      - {when: output.winner == 'fail', end: false}
