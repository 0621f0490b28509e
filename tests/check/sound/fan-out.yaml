version: 1
input: ../schemas/order.yaml
steps:
  rate:
    each: input.lines
    prompt: {text: "{{ index + 1 }} of {{ input.lines | length }}: {{ item.sku }} {{ input.lines[index].price }}"}
    output: ../schemas/verdict.yaml
    rules: [{check: output.score <= item.quantity, message: "Too high for {{ item.sku }}"}]
    degrade: {skip: true}
    routes:
      - {when: "output | selectattr('urgent') | list", goto: both}
      - {when: not output, fail: Nothing was rated.}
      - {end: "{{ output[0].kind }}"}
  both:
    parallel:
      summary:
        prompt:
          text: |
            {% for one in steps.rate.items %}
            {{ one.item.sku }}: {% if one.error %}{{ one.error.message }}{% else %}{{ one.output.kind }}{% endif %}
            {% if one.output %}{{ one.output.score }}{% endif %}
            {% endfor %}
      prices:
        each: input.lines
        workflow: price.yaml
        args: {amount: "{{ item.price }}"}
      mood:
        prompt: {text: Mood?}
        output: {enum: [good, bad]}
        degrade: {goto: sorry, with: {why: "{{ error.message }}"}}
    routes:
      - {when: output.mood == 'good', end: "{{ output.summary | trim }}"}
      - {when: output.mood == 'bad', end: "{{ output.prices | sum(attribute='gross') }}"}
  sorry:
    set: "{{ state.why }}"
