version: 1
input: ../schemas/ticket.yaml
steps:
  first:
    set: 1
    routes:
      - {when: input.paid > 5, goto: ask-boss}
      - goto: last
  ask-boss: {set: 2, routes: [goto: last]}
  last:
    set:
      - "{% if steps['ask-boss'] is defined %}Asked.{% endif %}"  # expect: constant-condition `steps['ask-boss'].visits`
      - "{{ 'No' if input.paid > 1 and steps.last is not defined else 'Yes' }}"  # expect: constant-condition
      - "{{ 'Yes' if steps['ask-boss'] else 'No' }}"  # expect: constant-condition
