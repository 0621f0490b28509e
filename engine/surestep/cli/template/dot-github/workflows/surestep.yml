name: Surestep
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # Surestep is not on PyPI: a package of that name there is someone else's. This is your own copy.
      - run: pip install ./vendor/surestep-*.whl
      - run: surestep validate --strict --format github .
      # The worst case, with every repair and retry. With a model and `max_tokens`, add `--max cost=DOLLARS`.
      - run: surestep cost workflows/feedback.yaml --max model_calls=20
      - run: surestep test --fail-under 100 .
      # To measure a real model too, which costs money, add its key to the repository's secrets:
      # - run: pip install "$(echo ./vendor/surestep-*.whl)[local]"
      # - run: surestep eval workflows/feedback.yaml --model openai/gpt-4o-mini
      #   env: {OPENAI_API_KEY: "${{ secrets.OPENAI_API_KEY }}"}
