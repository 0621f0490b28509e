version: 1
steps:
  first:
    prompt: {text: Classify.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.score > 2, goto: second}
      - {when: output.score > 4, goto: only_by_a_dead_route}  # expect: dead-route the routes above
      - {when: output.kind == 'bug', end: bug}
      - {when: output.kind == 'bug', end: again}  # expect: dead-route
      - {when: output.urgent and not output.urgent, end: never}  # expect: dead-route never holds
      - {end: rest}
      - {when: output.urgent, end: late}  # expect: dead-route
      - {end: later}
  second:
    set: 1
    routes:
      - {when: steps.first.output.score == 1, end: low}  # expect: dead-route
      - {goto: chat}
  chat:
    prompt: {text: Talk.}
    chat: true
    routes:
      - {end: done}  # expect: dead-route a chat step with no `output`
  only_by_a_dead_route:
    set: "{{ state.anything }}"
  orphan:  # expect: unreachable-step `orphans_child` after it
    set: "{{ steps.first.output.kind }} {{ run.idd }}"  # expect: unknown-field
    routes: [{goto: orphans_child}]
  orphans_child:
    set: "{{ state.x }}"
