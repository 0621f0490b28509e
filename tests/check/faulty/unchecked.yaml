version: 1
tools:
  search: {command: [grep, "{{ args.pattern }}"]}  # expect: unchecked
steps:
  look:
    call: search
    args: {pattern: "{{ input.topic }}", more: "{{ input.size.min + 1 }}"}  # expect: unchecked no `input` schema
    routes:
      - {when: input.size > 5, goto: ask}
      - {when: input.size <= 5, end: "{{ output.hits[0].title }}"}  # expect: unchecked
  ask:
    prompt: {text: "{{ steps.look.output.hits | length }}"}
    output: {type: object, required: [meta, extra], properties: {meta: {type: object}, extra: {}}}
    routes:
      - end:
          whole: "{{ output.meta }} {{ output.extra }}"
          key: "{{ output.meta.author }}"  # expect: unchecked
          sum: "{{ output.extra + 1 }}"  # expect: unchecked
