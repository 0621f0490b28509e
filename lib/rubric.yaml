description: What every review of code looks for.
vars:
  rubric:
    secret: A password, key or token is written in the code.
    injection: Outside input is put into SQL or a shell command.
    swallowed-error: An error is caught and then ignored.
