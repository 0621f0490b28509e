version: 1
input: count.json
steps:
  weigh:
    each: range(input.n)
    concurrency: 1
    prompt: {text: "Weigh parcel {{ item }}."}
    output: count.json
    retry: {attempts: 0}
    routes: [goto: inspect]
  inspect:
    each: range(input.n)
    concurrency: 1
    workflow: inspect.yaml
    args: {n: "{{ item }}"}
    routes:
      - end: {weight: "{{ steps.weigh.output | sum(attribute='n') }}", fragile: "{{ output }}"}
