version: 1
input: ../schemas/ticket.yaml
tools:
  host:
    http: {url: "http://{{ args.x }}/a"}  # expect: bad-tool can't choose the server
    input: &x {type: object, required: [x], properties: {x: {type: string}}}
  whole: {input: *x, http: {url: "{{ args.x }}"}}  # expect: bad-tool can't choose the server
  port: {input: *x, http: {url: "https://shop.example:{{ args.x }}/a"}}  # expect: bad-tool server
  suffix: {input: *x, http: {url: "https://shop.example{{ args.x }}"}}  # expect: bad-tool server
  scheme: {input: *x, http: {url: "{{ env.SCHEME }}://{{ args.x }}/a"}}  # expect: bad-tool server
  branch:
    input: *x
    http:
      url: "https://{% if args.x %}{{ args.x }}{% else %}shop.example{% endif %}/a"  # expect: bad-tool server
  bare: {http: {url: shop.example/a}}  # expect: bad-tool must start with http
  header: {input: *x, http: {url: "https://shop.example", headers: {host: "{{ args.x }}"}}}  # expect: bad-tool `Host`
  twice: {http: {url: "https://shop.example?page=1", query: {page: 2}}}  # expect: bad-tool already in `url`
  text: {input: *x, http: {url: "https://shop.example", query: "{{ args.x }}"}}  # expect: type-mismatch
  script: {input: *x, command: [/bin/bash, -ec, "echo {{ args.x }}"]}  # expect: bad-tool would run as code
  program: {input: *x, command: ["{{ args.x }}"]}  # expect: bad-tool can't choose the program
  path: {input: *x, command: [wc], env: {PATH: "{{ args.x }}"}}  # expect: bad-tool PATH
  line: {command: [wc -w]}  # expect: bad-tool each argument as an item
  server: {mcp: {url: "localhost:8000/mcp"}}  # expect: bad-tool must start with http
steps:
  look:
    prompt: {text: Look.}
    attach:
      - ../schemas/ticket.yaml  # expect: bad-attachment is not a PNG
      - data:text/plain,hello  # expect: bad-attachment must start like
      - "scans/{{ input.tier }}.png"  # expect: bad-attachment under `files`
      - "https://shop.example/{{ input.tier }}.png"  # expect: bad-attachment not fetched
