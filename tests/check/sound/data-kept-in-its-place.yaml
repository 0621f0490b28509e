version: 1
input: ../schemas/ticket.yaml
tools:
  path:
    http: {url: "https://shop.example/{{ args.x }}?a={{ args.x }}", query: {b: 1}}
    input: &x {type: object, required: [x], properties: {x: {type: string}}}
  base: {input: *x, http: {url: "{{ env.SHOP }}{{ args.x }}", query: "{{ args }}"}}
  verb: {input: *x, http: {url: "{{ env.RESOURCE }}:{{ args.x }}"}}
  choice: {input: *x, http: {url: "{{ env.EU if args.x else env.US }}/{{ args.x }}"}}
  secure: {input: *x, http: {url: "http{{ 's' if env.TLS else '' }}://{{ env.HOST }}/{{ args.x }}"}}
  branch:
    input: *x
    http: {url: "{% if args.x %}https://a.example{% else %}https://b.example{% endif %}/{{ args.x }}"}
  script: {input: *x, command: [sh, -c, 'echo "$1" {{ env.STAGE }}', sh, "{{ args.x }}"]}
  spaced: {command: [./my tools/count]}
steps:
  look:
    prompt: {text: Look.}
    attach:
      - data:image/png;base64,iVBORw0KGgo=
      - "data:image/png;base64,{{ input.customer.name }}"
      - "{{ input.customer.name }}"
