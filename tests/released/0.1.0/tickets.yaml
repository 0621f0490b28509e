version: 1
input: {type: object, required: [text], properties: {text: {type: string}}}
steps:
  sort:
    prompt: {text: "Is this urgent? {{ input.text }}"}
    output: {type: object, required: [urgent], properties: {urgent: {type: boolean}}}
    routes: [{when: output.urgent, goto: escalate}, {goto: reply}]
  escalate:
    ask: Who takes it?
    routes: [goto: reply]
  reply:
    prompt: {text: "Reply to {{ input.text }}"}
    output: {type: object, required: [reply], properties: {reply: {type: string}}}
    retry: {attempts: 0}
