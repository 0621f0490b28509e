input: {type: object, required: [text], properties: {text: {type: string}}}
steps:
  same_for_every_row:
    prompt: {text: Name a mood.}
    output: {enum: [glad, sad]}
    shots: {from: moods.csv}  # expect: bad-shot reads nothing of a row
    routes: [goto: no_text_for_people]
  no_text_for_people:
    prompt: {text: "What is the mood of {{ input.text }}?"}
    output: {enum: [glad, sad]}
    answer: true
    shots: {from: moods.csv}  # expect: partial-shots has a column `answer`
