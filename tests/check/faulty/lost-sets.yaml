version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    prompt:
      text: |
        {% set total = 0 %}{% set found = false %}{% set count = 0 %}{% set before = '' %}
        {% for n in [1, 2] %}{% set total = total + n %}{% endfor %}  # expect: lost-set `total`
        {% for tag in input.tags %}
        {% if tag == 'vip' %}{% set found = true %}{% endif %}  # expect: lost-set `found`
        {% set count = count + 1 %}{{ count }}  # expect: lost-set `count`
        {% if tag != before %}{{ tag }}{% endif %}
        {% set before = tag %}  # expect: lost-set `before`
        {% endfor %}
        {{ total }} {{ found }}
