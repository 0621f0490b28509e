version: 1
input: ../schemas/ticket.yaml
defaults:
  degrade: {goto: give_up, with: {why: "{{ error.message }}"}}
steps:
  attempt:
    prompt:
      text: |
        {% if steps.attempt.visits == 0 %}First try.{% else %}You said {{ steps.attempt.output.kind }}.{% endif %}
        {% if steps.attempt.visits >= 1 %}{{ steps.hint.output }}{% endif %}
        {% if not steps.hint.visits %}No hint.{% else %}{{ steps.hint.output | trim }}{% endif %}
        {{ steps.hint.output if steps.hint.visits != 0 else '' }}
        {{ steps['hint'].visits and steps['hint'].output | length }}
    output: ../schemas/verdict.yaml
    routes:
      - {when: output.score >= 4 and steps.attempt.visits == 1, end: at once}
      - {when: output.score >= 4, end: "{{ steps.hint.output }}"}
      - {when: steps.attempt.visits < 3, goto: hint, max: 5}
      - {when: steps.hint.visits == 0, fail: No hint was given.}
      - {goto: give_up, with: {why: "{{ steps.hint.output }}"}}
  hint:
    prompt: {text: "Improve on {{ steps.attempt.output.kind }}"}
    routes: [{goto: attempt}]
  give_up:
    ask: "{{ state.why }} {{ steps | tojson }}"
    routes:
      - {when: output | lower == 'again', goto: again}
      - {when: output | lower != 'again', end: "{{ steps.attempt.output.kind | default('none') }}"}
  again:
    set: Noted.
    routes: [{goto: give_up, with: {why: Once more?}}]
