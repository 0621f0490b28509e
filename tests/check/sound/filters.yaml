version: 1
input: ../schemas/order.yaml
steps:
  totals:
    set:
      total: "{{ input.lines | sum(attribute='price') | round(2) }}"
      skus: "{{ input.lines | map(attribute='sku') | map('upper') | unique | sort | join(', ') }}"
      discounts: "{{ input.lines | selectattr('discount', 'defined') | map(attribute='discount') | sum }}"
      filled: "{{ input.lines | map(attribute='discount', default=0) | sum }}"
      truthy: "{{ input.lines | selectattr('discount') | sum(attribute='discount') }}"
      open: "{{ input.lines | rejectattr('state', 'equalto', 'sent') | list | length }}"
      dearest: "{{ (input.lines | max(attribute='price')).sku | default('none') }}"
      any_big: "{{ input.lines | map(attribute='quantity') | select('gt', 10) | any }}"
      due: "{{ input.placed | date_add(days=30) | date_format('%d %B') }}"
      late: "{{ input.placed | days_until(run.today) > 30 and input.placed < run.today }}"
      price: "{{ '%.2f for %s' | format(input.prices.tea | default(0), run.id) }}"
      rule: "{{ '-' * 20 }}"
    routes:
      - when: output.total > 0 and output.open is even
        goto: report
      - end: "{{ output.skus | lower }}"
  report:
    prompt:
      text: |
        {% set sent = input.lines | selectattr('state', 'eq', 'sent') | list %}
        {% if sent %}{{ sent[0].sku }}{% endif %}
        {% if input.lines | selectattr('discount') | list | length > 0 %}
          {{ (input.lines | selectattr('discount') | first).discount * 2 }}
        {% endif %}
        {% for line in input.lines | sort(attribute='state, price') if line.discount %}
          {{ loop.index }}. {{ line.price - line.discount }}{{ ', ' if not loop.last }}
          {% if not loop.first %}{{ loop.previtem.discount + 1 }}{% endif %}
          {% if line.sku in input.prices %}{{ input.prices[line.sku] * line.quantity }}{% endif %}
          {% if input.prices[line.sku] is defined %}{{ input.prices[line.sku] }}{% endif %}
          {{ {'open': 'Open', 'sent': 'Sent'}[line.state] }} {{ ['odd', 'even'][loop.index0 % 2] }}
        {% else %}None.{% endfor %}
        {% for sku, price in input.prices | items %}{{ sku | upper }} {{ price + 1 }}{% endfor %}
        {% for sku in input.prices %}{{ input.prices[sku] + 1 }}{% endfor %}
        {% for group in input.lines | groupby('state') %}{{ group.grouper }} {{ group.list[0].sku }}{% endfor %}
        {% for status, lines in input.lines | groupby('state') %}{{ status }} {{ lines[0].sku }}{% endfor %}
        {% for at in range(input.lines | length) %}{{ input.lines[at].sku }}{% endfor %}
        {% for pair in input.lines | batch(2) %}{{ pair[0].sku }}{% endfor %}
