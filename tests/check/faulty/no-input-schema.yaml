version: 1
steps:
  rate:
    each: input.items  # expect: unchecked
    prompt:
      text: |
        {{ item.name | upper }} {{ (input.items | sort(attribute='price'))[0].name }} {{ input.items | max }}
        {% for key, value in input.options | items %}{{ key }} {{ value.a[0] + 1 }}{% endfor %}
        {% if input.limit > 3 and 'a' in input.tags %}{{ input.limit | round }} {{ input.tags[input.at] }}{% endif %}
        {% if input.note is none %}none{% endif %} {{ input.note | trim }} {{ input.note[:3] }}
    routes:
      - {when: input.mode == 'a', end: "{{ input.mode | upper }}"}
      - {when: input.mode != 'a' and input.size < 3, end: small}
      - {when: input.size >= 3, end: "{{ input.other.size }}"}
