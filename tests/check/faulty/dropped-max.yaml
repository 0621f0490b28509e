version: 1
steps:
  draft:
    prompt: {text: Write a slogan.}
    routes:
      - {when: output | length < 40, end: "{{ output }}"}
      - goto: draft # expect: unbounded-loop
      - fail: It is still too long.
