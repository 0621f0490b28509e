version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    prompt:
      text: |
        {% set has_note = input.note is defined %}
        {% set address = input.customer.address %}
        {% if input.tier == 'gold' %}{% set days = 1 %}{% else %}{% set days = 5 %}{% endif %}
        {% if input.paid > 100 %}{% set gift = 'a mug' %}{% endif %}
        {% set greeting | trim %} Dear {{ input.customer.name }} {% endset %}
        {% set low, high = [1, 10] %}
        {% if has_note %}{{ input.note }}{% endif %}
        {% if address %}{{ address.city }} {{ input.customer.address.city }}{% endif %}
        {% if gift is defined %}{{ gift }}{% endif %}
        {% if input.paid > 100 %}{{ gift }}{% endif %}
        {{ greeting | upper }} {{ days * 24 }} {{ high - low }}
        {% for steps in input.tags %}{{ steps | upper }}{% endfor %}
