version: 1
steps:
  pick:
    prompt: {text: Any remarks?}
    output: {type: object, required: [notes], properties: {notes: {type: array, items: {type: string}}}}
    routes:
      - {when: output.notes | length == 1, goto: one, with: {note: "{{ output.notes[0] }}"}}
      - {when: output.notes, goto: many, with: "{{ output }}"}
      - {goto: one, with: {no_notes: true}}
  one:
    prompt: &shared
      text: |
        {% if state.note %}{{ state.note }} {{ state.notes | default([]) | join }}{% endif %}
        {% if state.notes %}{{ state.notes | join(', ') }}{% endif %}
  many: {prompt: *shared}
