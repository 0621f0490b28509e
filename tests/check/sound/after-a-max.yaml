version: 1
input: {type: string}
steps:
  judge:
    prompt: {text: "Is this clear? {{ steps.revise.output | default(input) }}"}
    output: {type: boolean}
    routes:
      - {when: not output, goto: revise, max: 2}
      - {when: not output, goto: hand_over}
      - end: clear
  revise:
    prompt: {text: "Make this clear: {{ input }}"}
    routes: [goto: judge]
  hand_over:
    ask: "Two tries were not enough. The last was: {{ steps.revise.output }}"
