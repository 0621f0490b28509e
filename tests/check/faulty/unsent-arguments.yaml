version: 1
input: {type: object, required: [q, page], properties: {q: {type: string}, page: {type: integer}}}
tools:
  bare: {http: {url: "https://shop.example/{{ args.shelf }}"}} # surestep: ignore[unchecked]
  typed:
    http: {url: "https://shop.example/search", method: delete}
    input: {type: object, properties: {q: {type: string}, limit: {type: integer}}}
  closed:
    http: {url: "https://shop.example/search"}
    input: {type: object, properties: {q: {type: string}}, additionalProperties: false}
  posted: {http: {url: "https://shop.example/search", method: POST}}
  open:
    http: {url: "https://shop.example/search"}
    input: {type: object, properties: {q: {type: string}}, additionalProperties: true}
steps:
  all:
    parallel:
      no_input:
        call: bare
        args:
          shelf: kitchen
          q: kettle # expect: unsent-argument leaves `q` out of its GET request, because it has no `input`
      misspelt:
        call: typed
        args:
          q: kettle
          limt: 3 # expect: unsent-argument Did you mean `limit`?
      handed_on:
        call: typed
        args: "{{ input }}" # expect: unsent-argument leaves `page` out of its DELETE request
      refused:
        call: closed
        args: {page: 2} # expect: bad-value
      in_the_body: {call: posted, args: {q: kettle}}
      allowed: {call: open, args: {page: 2}}
