version: 1
input: ../schemas/ticket.yaml
steps:
  first:
    set: 1
    routes:
      - {when: input.paid > 5, goto: boss}
      - goto: last
  boss: {set: 2, routes: [goto: last]}
  last:
    set:
      - "{{ steps.boss.output if steps.boss.visits else 0 }}"
      - "{{ steps.boss.output if steps.boss is defined and steps.boss.output is defined else 0 }}"
      - "{% for steps in [input] %}{% if steps.note is defined %}Noted.{% endif %}{% endfor %}"
