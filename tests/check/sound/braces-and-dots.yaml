version: 1
input: ../schemas/ticket.yaml
tools:
  pick:
    description: Fills a template such as "Dear {{name}}".
    command: [jq, "{id}", env.json, run.sh, args.txt, "${HOME}"]
    input: {type: object, required: [id], properties: {id: {type: string}}}
steps:
  classify:
    prompt:
      text: |
        Reply as {"kind": "bug", "input": {"tier": 1}}, or {kind: bug}, or {city}, {state}: {tier}.
        The field input.tier is {{ input.tier }}. In React, write {state.count} or {item.name}.
        {% raw %}In Python, write {input.tier}.{% endraw %} {{ '{input.tier}' }}
        {# {input.tier} #}
    output:
      type: object
      required: [kind]
      properties:
        kind: {type: string, description: 'Such as {"a": {"b": 1}}, or a blank like {{first_name}}'}
    routes:
      - when: output.kind == 'file'
        end: [output.csv, input.txt, state.gov, example.com, input, {side: output}, text]
      - {end: "output.kind is what the model chose."}
