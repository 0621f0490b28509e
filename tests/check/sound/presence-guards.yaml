version: 1
input: ../schemas/ticket.yaml
steps:
  write:
    prompt:
      text: |
        {% if input.note is defined %}{{ input.note | upper }}{% endif %}
        {% if input.note %}{{ input.note }}{% endif %}
        {% if input.note is not defined %}none{% else %}{{ input.note }}{% endif %}
        {% if not input.note %}none{% elif input.coupon %}{{ input.note ~ input.coupon }}{% endif %}
        {% if input.note is undefined or input.note | length < 3 %}short{% endif %}
        {% if input.note and input.note | length > 3 %}{{ input.note }}{% endif %}
        {% if input.note == 'hi' %}{{ input.note }}{% endif %}
        {% if input.note != 'hi' %}other{% else %}{{ input.note }}{% endif %}
        {% if 'note' in input %}{{ input.note }}{% endif %}
        {% if input['note'] is string %}{{ input.note }}{% endif %}
        {% if input.note | default('') != '' %}{{ input.note }}{% endif %}
        {% if input.note | default('') | length > 0 %}{{ input.note }}{% endif %}
        {% if input.coupon is defined and input.coupon is not none %}{{ input.coupon | upper }}{% endif %}
        {% if input.coupon is defined and input.coupon != none %}{{ input.coupon | upper }}{% endif %}
        {% if input.coupon is defined %}{{ input.coupon }}{% endif %}
        {% if input.note or input.coupon %}{{ input.note | default(input.coupon) | upper }}{% endif %}
        {% if input.customer.address.zip %}{{ input.customer.address.city }}{% endif %}
        {{ input.customer.address.city | default('somewhere') }}
        {{ input.note if input.note is defined else 'none' }} {{ input.note or 'none' }}
        {{ input.coupon | default('none') | upper }} {{ input.note | d('', true) }}
        {{ input.rounds + 1 }} {{ input }} {{ input.tags }}
