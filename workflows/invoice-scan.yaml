# yaml-language-server: $schema=../schemas/workflow.schema.json
version: 1
name: invoice-scan
description: Extracts an invoice from an image or a PDF. It needs a model that reads them.
input:
  type: object
  properties:
    file: {type: string, description: "A path under inputs/, or a data URL"}
  required: [file]
files: [inputs]
steps:
  extract:
    prompt: {text: Extract the data of the attached invoice. Copy the figures as they stand.}
    attach: ["{{ input.file }}"]
    output: ../schemas/invoice.json
    rules:
      - check: output.lines | sum(attribute='amount') == output.total
        message: "The lines add up to {{ output.lines | sum(attribute='amount') }}, not {{ output.total }}."
