# yaml-language-server: $schema=../schemas/eval.schema.json
# `surestep eval workflows/feedback.yaml` reads this file.
data: ../data/feedback.csv
score:
  queue: exact    # or text, set, within:N, judge:WORKFLOW
min_valid: 90%
min_accuracy: {queue: 80%}
