- id: surestep-validate
  name: surestep validate
  description: Check every Surestep workflow in the repository.
  entry: surestep validate
  args: [--strict, .]
  language: python
  # A change to a prompt or a schema can break a workflow that did not change, so all are checked.
  pass_filenames: false
  always_run: true
