version: 1
input:
  type: object
  required: [prices, stock, names]
  properties:
    names:
      type: array
      items: {type: object, required: [sku, name], properties: {sku: {type: string}, name: {type: string}}}
    prices: {type: object, additionalProperties: {type: number}}
    stock: {type: array, items: &thing {type: object, required: [id], properties: {id: {type: integer}}}}
steps:
  search:
    prompt: {text: Search.}
    output: {type: array, items: *thing}
    routes: [{goto: order}]
  order:
    prompt: {text: Order.}
    output:
      type: object
      required: [lines, best, boxes]
      properties:
        best: {type: string}
        lines: &lines
          type: array
          items:
            type: object
            required: [sku, id, hit]
            properties: {sku: {type: string}, id: {type: integer}, hit: {type: integer}, other: {type: string}}
        boxes: {type: array, items: {type: object, required: [lines], properties: {lines: *lines}}}
    rules:
      - {message: No., each: output.lines, as: line, check: line.sku in input.prices}
      - {message: No., each: output.lines, check: "item.id in input.stock | map(attribute='id') and item.id > 0"}
      - {message: No., each: output.lines, check: "item.hit in steps.search.output[:5] | map(attribute='id') | list"}
      - {message: No., each: output.lines, check: item.other is undefined or item.other in input.prices | keys}
      - {message: No., each: "output.boxes | map(attribute='lines') | flatten", check: item.sku in input.prices}
      - {message: No., check: "output.best in input.names | map(attribute='sku')"}
      - {message: No., check: output.best in input.prices | list}
    routes:
      - goto: review
        with:
          total: "{% for line in output.lines %}{{ input.prices[line.sku] }}{% endfor %}"
  review:
    ask: |
      {% for sku in steps.order.output.lines | map(attribute='sku') | sort %}{{ input.prices[sku] }}{% endfor %}
      {% for box in steps.order.output.boxes %}{% for x in box.lines %}{{ input.prices[x.sku] }}{% endfor %}{% endfor %}
    routes:
      - {when: output == 'again', goto: review}
      - {when: output == 'search', goto: search}
      - {goto: price, with: {best: "{{ steps.order.output.best }}"}}
  price:
    each: steps.order.output.lines
    as: entry
    set:
      price: "{{ input.prices[entry.sku] + input.prices[state.best] }}"
      name: "{{ (input.names | from_items('sku', 'name'))[state.best] }}"
      other: "{{ input.prices[entry.other] if entry.other else 0 }}"
      thing: "{{ input.stock | selectattr('id', 'eq', entry.id) | first }}"
      hit: "{{ steps.search.output | selectattr('id', 'eq', entry.hit) | first }}"
