# yaml-language-server: $schema=../../schemas/test.schema.json
version: 1
workflow: ../../workflows/invoice.yaml
cases:
  - name: a wrong line and a wrong total are repaired
    input: {text: "Invoice H-2207\n3 x Hinge at 10.10 = 30.30\nTotal due: 30.30"}
    replies:
      extract:
        - &misread
          number: H-2207
          seller: {name: Harbour Hardware, city: Bristol}
          lines: [{item: Hinge, quantity: 3, price: 10.10, amount: 30}]
          total: 30.30
        - <<: *misread
          lines: [{item: Hinge, quantity: 3, price: 10.10, amount: 30.30}]
    expect:
      status: completed
      structured: {lines: [{amount: 30.30}], total: 30.30}
      prompts:
        extract: ["Hinge: 3 times 10.1 is not 30.", "The lines add up to 30, not 30.3."]
