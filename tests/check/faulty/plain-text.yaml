version: 1
input: ../schemas/ticket.yaml
tools:
  order:
    description: "Finds orders of {{ input.tier }}."  # expect: plain-text `description`
    http:
      url: https://shop.example/orders/{id}  # expect: plain-text {{ args.id }}
      headers:
        Authorization: Bearer {env.TOKEN}  # expect: plain-text {{ env.TOKEN }}
        X-Key: env.KEY  # expect: plain-text {{ env.KEY }}
    input: {type: object, required: [id], properties: {id: {type: string}}}
  count:
    command: [wc, args.path]  # expect: plain-text {{ args.path }}
    input: {type: object, required: [path], properties: {path: {type: string}}}
steps:
  classify:
    prompt:
      text: |
        A customer in the tier {input.tier} wrote.  # expect: plain-text {{ input.tier }}
        {% for tag in input.tags %}
        - { tag | upper }  # expect: plain-text {{ tag | upper }}
        {% endfor %}
        Twice: {input.paid * 2}  # expect: plain-text {{ input.paid * 2 }}
        Paid: ${input.paid:.2f}  # expect: plain-text {{ input.paid }}
    output:
      type: object
      required: [kind, total]
      properties:
        kind:
          description: "One of {{ input.tags | join(', ') }}"  # expect: plain-text not a template
          type: string
        tier: {enum: ["{{ input.tier }}", other]}  # expect: plain-text not a template
        total: {type: number}
    routes:
      - {when: output.total > 9, end: {kind: output.kind}}  # expect: plain-text {{ output.kind }}
      - {when: output.total > 8, end: [output.total * 2]}  # expect: plain-text {{ output.total * 2 }}
      - {when: output.total > 7, end: output}  # expect: plain-text {{ output }}
      - {when: output.total > 6, end: "{output.kind}"}  # expect: plain-text {{ output.kind }}
      - {when: output.total > 5, fail: output.knid}  # expect: plain-text
      - {goto: look, with: {all: output}}  # expect: plain-text {{ output }}
  look:
    call: order
    args: {id: input.customer.name}  # expect: plain-text
    routes: [{goto: copy}]
  copy:
    set: steps.classify.output.kind  # expect: plain-text
    routes: [{goto: blank}]
  blank:
    prompt: {text: "Greet a {tier} customer."}  # expect: plain-text {{ input.tier }}
