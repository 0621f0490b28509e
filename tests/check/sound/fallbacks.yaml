version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    prompt:
      text: |
        {% if (input.note or '') | trim %}{{ input.note }}{% endif %}
        {% if (input.note or '') | trim | length > 3 %}{{ input.note | upper }}{% endif %}
        {% if (input.note or '') != '' %}{{ input.note }}{% endif %}
        {% if (input.note if input.note is defined else '') | trim('.') %}{{ input.note }}{% endif %}
        {% if (input.note or 'none') == 'urgent' %}{{ input.note }}{% endif %}
        {{ input.note or 'none' }} {{ input.paid > 1 and 'many' or 'one' }}
        {% if input.paid > 1 or true %}Always.{% endif %}
