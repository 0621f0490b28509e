version: 1
steps:
  draft:
    prompt: {text: Write.}
    on_error: {goto: draft}  # expect: unbounded-loop draft → draft
    routes: [{goto: review}]
  review:
    prompt: {text: Judge.}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.score < 3, goto: revise}  # expect: unbounded-loop review → revise → review
      - {goto: talk}
  revise:
    prompt: {text: Revise.}
    routes: [{goto: review}]
  talk:
    prompt: {text: Talk.}
    chat: true
    output: {type: array, items: {type: string}}
    routes:
      - {when: not output, goto: talk}  # expect: unbounded-loop before the person speaks
      - {goto: confirm, with: {list: "{{ output[1:] }}"}}
  confirm:
    each: state.list
    ask: "{{ item }}?"
    routes:
      - {when: "'yes' not in output", goto: confirm, with: "{{ state }}"}  # expect: unbounded-loop asks nothing
      - {goto: both}
  both:
    parallel:
      one:
        prompt: {text: One.}
        degrade: {goto: both}  # expect: unbounded-loop
