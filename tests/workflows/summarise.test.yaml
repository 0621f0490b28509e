# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/summarise.yaml
cases:
  - name: each chunk is asked about with the summary so far
    input: {path: inputs/minutes.txt}
    vars: {chunk_size: 300}
    replies:
      summarise: [A pipe burst., A pipe burst and rents rise., "A pipe burst, rents rise and plots are split."]
    expect:
      status: completed
      structured: {summary: "A pipe burst, rents rise and plots are split."}
      prompts:
        summarise:
          - "so far: A pipe burst. Here is how the document goes on: The repair will use up"
          - "so far: A pipe burst and rents rise. Here is how the document goes on: There are now"

  - name: an empty file costs no call
    input: {path: inputs/empty.txt}
    reads:
      load: ["\n"]
    expect:
      error: inputs/empty.txt is empty
      usage: {model_calls: 0}
