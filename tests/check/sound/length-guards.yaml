version: 1
input: ../schemas/ticket.yaml
steps:
  search:
    prompt:
      text: |
        {% if input.tags %}{{ input.tags[0] }} {{ input.tags[-1] }} {{ input.tags | max }}{% endif %}
        {% if input.tags | length > 1 %}{{ input.tags[1] }}{% endif %}
        {% if input.tags | count == 0 %}none{% else %}{{ input.tags | first }}{% endif %}
        {% if input.tags != [] %}{{ input.tags | sort | last }}{% endif %}
        {% if 2 <= input.tags | length <= 4 %}{{ input.tags[1] }}{% endif %}
        {% if input.tags[2] is defined %}{{ input.tags[2] }} {{ input.tags[1] }}{% endif %}
        {% for tag in input.tags %}{{ input.tags[0] }} {{ input.tags[loop.index0] }}{% endfor %}
        {{ input.tags[0] | default('none') }} {{ input.tags | first | default('none') }}
        {{ (input.text | split(','))[0] }} {{ input.tags[:3] | join(', ') }} {{ input.text[:100] }}
    output: {type: object, required: [hits], properties: {hits: {type: array, items: {type: string}}}}
    routes:
      - when: output.hits | length == 0
        fail: Nothing was found.
      - when: output.hits | length == 1
        end: "{{ output.hits[0] }}"
      - when: output.hits | length > 1
        goto: compare
  compare:
    prompt: {text: "{{ steps.search.output.hits[0] }} or {{ steps.search.output.hits[1] }}?"}
