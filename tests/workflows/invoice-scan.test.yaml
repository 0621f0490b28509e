# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/invoice-scan.yaml
cases:
  - name: a misread total is repaired
    input: {file: inputs/invoice.png}
    replies:
      extract:
        - {number: H-2207, lines: &lines [{item: Hinge, amount: 30.30}, {item: Drill, amount: 59.90}], total: 98.20}
        - {number: H-2207, lines: *lines, total: 90.20}
    expect:
      status: completed
      structured: {total: 90.20}
      prompts:
        extract: The lines add up to 90.2, not 98.2.
