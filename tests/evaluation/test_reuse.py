"""An evaluation that is run again pays for what has changed, its judge's calls included."""

import json

import surestep
from support.provider import Provider

FLOW = """
input: {type: object, required: [text], properties: {text: {type: string}}}
steps:
  sort:
    prompt: {text: "Sort {{ input.text }}"}
    output: {type: object, required: [kind], properties: {kind: {type: string}}}
"""
JUDGE = """
input: {type: object, required: [actual], properties: {actual: {type: string}}}
steps:
  judge:
    prompt: {text: "Judge {{ input.actual }}"}
    output: {type: object, required: [correct], properties: {correct: {type: boolean}}}
"""


def test_an_unchanged_evaluation_costs_nothing(cli, write):
    write("flow.yaml", FLOW)
    write("judge.yaml", JUDGE)
    write("rows.csv", "text,kind\na,x\na,x\nb,x\n")
    with Provider(lambda asked: {"correct": True} if "Judge" in asked.text else {"kind": "x"}) as provider:

        def evaluated(*flags):
            provider.requests.clear()
            model = ("--model", "openai/gpt-4o", "--api-base", provider.url)
            ran = cli("eval", "flow.yaml", "rows.csv", "--score", "kind=judge:judge.yaml", *model, *flags)
            assert ran.returncode == 0, ran.stderr
            return len(provider.requests), ran.stdout

        calls, first = evaluated("--json")
        assert calls == 6
        calls, shown = evaluated()
        assert calls == 0 and shown.count("3 calls, saving 54 tokens and $") == 2
        write("flow.yaml", FLOW.replace("Sort", "Classify"))
        calls, second = evaluated("--json")
        assert calls == 3 and json.loads(second)["trials"][0]["judge_usage"]["reused_calls"] == 3
        assert json.loads(second)["trials"][0]["fields"] == json.loads(first)["trials"][0]["fields"]
        assert evaluated("--fresh")[0] == evaluated("--no-store")[0] == 6


def test_a_tool_with_side_effects_runs_once_for_a_row(write, tmp_path):
    sent = []

    def send(text: str):
        sent.append(text)
        return {"kind": "x"}

    text = "tools: {send: {}}\nsteps: {one: {call: send, args: {text: '{{ input.text }}'}}}"
    workflow, rows = (
        surestep.load(write("flow.yaml", text)),
        [{"input": {"text": "a"}, "expect": {"kind": "x"}}],
    )
    options = {"tools": {"send": send}, "store": tmp_path / "runs.db"}
    assert [workflow.evaluate(rows, **options).trials[0].all_fields.rate for _ in range(2)] == [1, 1]
    stopped = workflow.evaluate(rows, fresh=True, **options)
    assert sent == ["a"] and "1 row stopped before a tool" in stopped.unmet[0]
    assert workflow.evaluate(rows, fresh=True, repeat_tools=True, **options).passed and sent == ["a", "a"]
