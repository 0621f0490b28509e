# The recording beside this file was made by the first release. Neither may be edited.
version: 1
input:
  type: object
  properties:
    id: {type: string}
  required: [id]
tools:
  track:
    input: {type: object, properties: {id: {type: string}}, required: [id]}
steps:
  estimate:
    prompt: {text: "Today is {{ run.today }}. In how many days does order {{ input.id }} arrive?"}
    tools: [track]
    output: {type: object, properties: {days: {type: integer}}, required: [days]}
    routes: [goto: confirm]
  confirm:
    ask: Tell the customer?
    output: {type: boolean}
    routes:
      - end: {days: "{{ steps.estimate.output.days }}", confirmed: "{{ output }}"}
