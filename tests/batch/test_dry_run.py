import json

import pytest

import surestep
from surestep import Capabilities, ModelReply
from surestep.check.worst_case import Counting, Most

HEAD = """
version: 1
name: bounded
input:
  type: object
  required: [text]
  properties:
    text: {type: string}
    parts: {type: array, items: {type: string}, default: []}
    rounds: {type: integer, default: 1}
steps:
"""
PRICED = """
  ask:
    model: openai/custom
    params: {max_tokens: 100, input_cost_per_token: 0.001, output_cost_per_token: 0.01}
    prompt: {text: "{{ input.text }}"}
    retry: {attempts: 1}
"""
LOOP = """
  list:
    prompt: {text: list}
    output: {type: array, maxItems: 3, items: {type: string}}
    routes: [{goto: each}]
  each:
    each: steps.list.output
    prompt: {text: "{{ item }}"}
    routes: [{goto: list, max: input.rounds}, {goto: parts}]
  parts:
    each: input.parts
    prompt: {text: "{{ item }}"}
    routes: [{when: input.text == "short", goto: one}, {goto: two}]
  one: {prompt: {text: one}}
  two:
    parallel: {a: {prompt: {text: a}}, b: {prompt: {text: b}}}
"""


class Wasteful:
    """Makes `list` use its repair, and then gives the longest list."""

    capabilities = Capabilities()

    async def complete(self, request):
        return ModelReply(
            '["a", "b", "c"]' if any(one.role == "assistant" for one in request.messages) else "no"
        )


@pytest.mark.parametrize("input", [{"rounds": 0, "parts": []}, {"rounds": 2, "parts": ["x", "y"]}])
def test_the_bound_is_what_the_worst_run_takes(write, input):
    workflow, input = surestep.load(write("flow.yaml", HEAD + LOOP)), {"text": "long", **input}
    result = workflow.run(input, model=Wasteful())
    most = Counting(lambda *_: Most(0.5)).of_run(workflow.program.flow, {"input": input}, {})
    assert result.status == "completed"
    assert most.replies == Most(result.usage.model_calls) and most.cost == Most(result.usage.model_calls / 2)


def test_it_reports_bad_rows_and_bounds_the_others_and_writes_nothing(cli, write, tmp_path):
    write("flow.yaml", HEAD + PRICED)
    write("rows.json", json.dumps([{"text": "a" * 1000}, {"text": 1}, {"text": "b" * 1000}]))
    before = set(tmp_path.iterdir())
    ran = cli("batch", "flow.yaml", "rows.json", "--out", "new/out.xlsx", "--dry-run")
    rows, calls, cost = ran.stdout.splitlines()
    assert ran.returncode == 1 and "row 2 is bad" in ran.stderr
    assert rows == "2 rows can run · 1 bad"
    assert calls.startswith("Model calls: at most 2, or 4 counting")
    assert 4 <= float(cost.removeprefix("Cost: at most $")) < 5
    assert set(tmp_path.iterdir()) == before


def test_it_says_what_leaves_a_batch_unbounded_and_takes_limits_for_bounds(cli, write):
    write("flow.yaml", HEAD + LOOP.replace("maxItems: 3, ", ""))
    write("rows.csv", "text\na\nb\n")
    command = ("batch", "flow.yaml", "rows.csv", "--dry-run", "--model", "openai/gpt-4o-mini")
    ran = cli(*command)
    assert ran.returncode == 0
    assert "Model calls: unbounded\n  `each` runs for each of `steps.list.output`" in ran.stdout
    assert "Cost: unbounded" in ran.stdout and "`list` has no `max_tokens`" in ran.stdout
    ran = cli(*command, "--limit", "model_calls=20", "--limit", "cost=0.5")
    assert "Model calls: at most 40\nCost: at most $1.0000, and the calls under way" in ran.stdout


def test_each_vote_counts_with_its_repair(write):
    step = "  list: {prompt: {text: list}, output: {type: array}, votes: 4}"
    workflow = surestep.load(write("flow.yaml", HEAD + step))
    most = Counting(lambda *_: Most(0.5)).of_run(workflow.program.flow, {}, {})
    assert workflow.run({"text": "a"}, model=Wasteful()).usage.model_calls == 8
    assert (most.replies, most.cost) == (Most(8), Most(4))
