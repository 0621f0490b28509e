# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/cite.yaml
cases:
  - name: a source that the search did not return is repaired
    input: &question {question: "When does the library close?"}
    tools:
      search:
        - results:
            - {url: "https://example.com/hours", title: Opening hours, content: We close at six.}
            - {url: "https://example.com/fines", title: Fines, content: A late book costs $1.}
    replies:
      answer:
        - {answer: At six., sources: ["https://example.com/about"]}
        - {answer: At six., sources: ["https://example.com/hours"]}
    expect:
      status: completed
      structured: {answer: At six., sources: ["https://example.com/hours"]}
      prompts:
        answer: "Opening hours: We close at six."

  - name: with no results, the model is not asked
    input: *question
    tools:
      search: [{results: []}]
    expect:
      path: [search]
      structured: {answer: null, sources: []}
