# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: cite
description: Answers a question from search results, and cites only results that were returned.
input:
  type: object
  properties:
    question: {type: string}
  required: [question]
vars:
  search_url: http://localhost:8080/search
tools:
  search:
    http: {url: "{{ vars.search_url }}", query: {q: "{{ args.query }}", format: json}}
    input: {type: object, properties: {query: {type: string}}, required: [query]}
    output: ../schemas/search.json
    idempotent: true
steps:
  search:
    call: search
    args: {query: "{{ input.question }}"}
    routes:
      - when: output.results
        goto: answer
        with: {results: "{{ output.results[:5] }}"}
      - end: {answer: null, sources: []}

  answer:
    prompt: ../prompts/cite/answer.md
    output:
      type: object
      properties:
        answer: {type: string}
        sources: {type: array, items: {type: string}, minItems: 1, maxItems: 3}
      required: [answer, sources]
      additionalProperties: false
    choices:
      sources[]: state.results | map(attribute='url')
