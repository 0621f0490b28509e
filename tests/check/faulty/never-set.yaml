version: 1
steps:
  first:
    set: "{{ steps.third.output | default('') }}"  # expect: never-set `third` never runs before `first`
    routes: [{goto: second, with: {note: kept}}]
  second:
    set: "{{ state.note }}"
    routes: [{goto: third}]
  third:
    prompt:
      text: |
        {{ state.note | default('none') }}  # expect: never-set No way into `third` sets `state.note`
        {% if state.tone %}{{ state.tone }}{% endif %}  # expect: never-set
        {% if 'topic' in state %}A topic.{% endif %}  # expect: never-set
