version: 1
output: ../schemas/action.yaml
steps:
  decide:
    prompt: {text: What now?}
    output: ../schemas/action.yaml
    rules:
      - check: output.type != 'refund' or output.amount > 0
        message: "{{ output.amount }} is too little"
    routes:
      - when: output.type == 'refund' and output.amount > 100
        goto: approve
        with: {action: "{{ output }}"}
      - when: output.type in ['refund', 'close']
        end: "{{ output }}"
      - goto: send
        with: {body: "{{ output.body }}"}
  approve:
    ask: "Refund {{ state.action.amount }}, or {{ steps.decide.output.detail + 1 }}?"
    routes:
      - end: {type: "{{ 'refund' if output == 'yes' else 'close' }}", amount: 1, detail: 2}
  send:
    set: {type: reply, body: "{{ state.body }}", detail: "{{ steps.decide.output.detail | upper }}"}
