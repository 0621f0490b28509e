"""How the names of a workflow's companion files end. They can be told without loading a reader."""

TEST_SUFFIXES = (".test.yaml", ".test.yml")
EVAL_SUFFIXES = (".eval.yaml", ".eval.yml")
