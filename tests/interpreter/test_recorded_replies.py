"""Every recorded reply, finish reason included, through a whole run on real LiteLLM."""

import json

import pytest

import surestep
from support.paths import ROOT
from support.provider import Provider, Reply

[CASES_FILE] = (ROOT / "tests").rglob("replies.jsonl")
CASES = [json.loads(line) for line in CASES_FILE.read_text(encoding="utf-8").split("\n") if line]
FINISHES = {"stop": "stop", "length": "length", "content_filter": "refusal"}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_reply_has_its_outcome(write, case):
    step = {"prompt": {"text": "Go."}, "output": case["schema"], "repair": {"attempts": 0}}
    workflow = surestep.load(write("flow.json", json.dumps({"version": 1, "steps": {"get": step}})))
    with Provider([Reply(case["reply"], finish=FINISHES[case["finish_reason"]])]) as provider:
        result = workflow.run(model="openai/test", api_base=provider.url)
    expected = ("completed", case["expect"]["value"]) if "value" in case["expect"] else ("degraded", None)
    assert (result.status, json.dumps(result.structured)) == (expected[0], json.dumps(expected[1]))
