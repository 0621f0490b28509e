"""A batch that is run again pays, row by row, for what has changed."""

import asyncio
import json
import shutil

import pytest

import surestep
from support.provider import Provider
from surestep.hosts.listing import RunFilter
from surestep.hosts.sql import Store

SENDING = """
version: 1
name: sending
input: {type: object, required: [text], properties: {text: {type: string}}}
tools:
  send: {python: send.py:send}
steps:
  first: {prompt: first.md, routes: [goto: send]}
  send: {call: send, args: {text: "{{ input.text }}"}}
"""
SEND = """
def send(text: str):
    with open("sent.txt", "a") as file:
        file.write(text)
"""


@pytest.fixture
def sent(write, flow, tmp_path):
    write("send.py", SEND)
    write("flow.yaml", SENDING)
    return lambda: "".join(sorted((tmp_path / "sent.txt").read_text()))


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_comment_costs_nothing_and_the_last_prompt_only_its_step(cli, write, texts, lines):
    flow = write(
        "flow.yaml",
        """
        steps:
          a: {prompt: {text: "a {{ input.text }}"}, routes: [goto: b]}
          b: {prompt: {text: "b {{ steps.a.output }}"}, routes: [goto: c]}
          c: {prompt: {text: "c {{ steps.b.output }}"}}
        """,
    )
    texts(*map(str, range(20)))
    with Provider(lambda request: request.text.upper()) as provider:

        def calls():
            provider.requests.clear()
            model = ("--model", "openai/gpt-4o", "--api-base", provider.url)
            ran = cli("batch", "flow.yaml", "rows.jsonl", "--out", "out.jsonl", *model)
            assert ran.returncode == 0, ran.stderr
            return len(provider.requests), ran.stderr

        assert calls()[0] == 60
        edit(flow, "steps:\n", "steps:  # three\n")
        count, said = calls()
        assert count == 0 and "Reused 60 model calls, which saved 1,080 tokens and $" in said
        edit(flow, '"c ', '"d ')
        assert calls()[0] == 20
        assert [line["raw_answer"] for line in lines()] == [f"D B A {n}" for n in range(20)]
        edit(flow, '"d ', '"c ')
        assert calls()[0] == 0
    assert {(line["usage"]["reused_calls"], line["usage"]["input_tokens"]) for line in lines()} == {(3, 0)}


def test_a_new_equal_row_is_a_sample_of_its_own(batch, flow, texts, model):
    texts("a", "a")
    batch()
    texts("a", "a", "a")
    edit(flow, "steps:", "steps:  # edited")
    batch()
    assert model.calls == [("first", "a"), ("second", "a")]


@pytest.mark.parametrize("flags", [(), ("--no-store",)])
def test_fresh_and_redo_pay_anew(batch, texts, model, lines, flags):
    texts("a", "b")
    model.trouble = {("second", "b"): "no JSON"}
    assert batch(*flags)[0] == 3
    model.trouble = {}
    assert batch(*flags, "--redo", "Degraded")[0] == 0 and model.calls == [("first", "b"), ("second", "b")]
    for _ in range(2):
        assert batch(*flags, "--fresh")[0] == 0 and len(model.calls) == 4
    assert batch(*flags)[0] == 0 and model.calls == [] and len(lines()) == 2


def test_the_latest_sample_is_the_one_that_is_reused(batch, flow, texts, model, lines):
    texts("a")
    model.trouble = {("second", "a"): "no JSON"}
    batch()
    model.trouble = {}
    edit(flow, "steps:", "steps:  # edited")
    assert batch("--redo", "degraded")[0] == 0
    edit(flow, "steps:  # edited", "steps:")
    assert batch()[0] == 0 and model.calls == []


def test_reuse_follows_an_output_that_was_moved_or_deleted(batch, flow, texts, model, tmp_path):
    texts("a")
    batch()
    shutil.move(tmp_path / "out.jsonl", tmp_path / "moved.jsonl")
    edit(flow, "steps:", "steps:  # edited")
    for out in ("moved.jsonl", "out.jsonl"):
        assert batch(out=out)[0] == 0 and model.calls == []


def test_a_tool_s_outcome_is_reused(batch, sent, write, texts, model):
    texts("a", "b")
    batch()
    write("first.md", "Please: <{{ input.text }}>")
    assert batch()[0] == 0 and len(model.calls) == 2 and sent() == "ab"


@pytest.mark.parametrize(
    "cause", ["arguments", "code", "--fresh", "--redo=completed", "pruned", "--no-store"]
)
def test_a_row_stops_before_a_tool_that_it_has_run(batch, sent, flow, texts, lines, tmp_path, cause):
    where = [cause] if cause == "--no-store" else []
    texts("a")
    batch(*where)
    texts("a", "b")
    flags = [cause] if cause.startswith("--") else []
    if cause == "arguments":
        edit(flow, 'args: {text: "{{ input.text }}"}', 'args: {text: "{{ input.text }}-"}')
    elif cause == "code":
        edit(tmp_path / "send.py", "(text)", "(text + '')")
    elif cause in ("pruned", "--no-store"):
        edit(flow, "steps:", "steps:  # edited")
    if cause == "pruned":
        with Store(tmp_path / ".surestep/runs.db") as store:
            runs = asyncio.run(store.page(RunFilter(prefixes=[lines()[0]["run_id"]]))).runs
            assert asyncio.run(store.delete(runs[0]))
    for again in (flags, where):
        code, said = batch(*again)
        assert code == 1 and "1 row stopped before a tool" in said and sent().strip("-") == "ab"
    assert batch(*where, "--repeat-tools")[0] == 0 and sent().strip("-") == "aab"


def test_a_row_is_known_again_after_an_edit_to_a_column_that_nothing_reads(batch, sent, flow, write, model):
    write("rows.jsonl", '{"text": "a", "note": 1}\n')
    batch()
    write("rows.jsonl", '{"text": "a", "note": 2}\n')
    edit(flow, "steps:", "steps:  # edited")
    assert batch()[0] == 0 and model.calls == [] and sent() == "a"


def test_a_row_that_the_budget_kept_from_starting_is_not_held_back(batch, sent, texts):
    texts("a", "b")
    assert batch("--budget", "tokens=1")[0] == 1
    assert batch()[0] == 0 and sent() == "ab"


def test_python_reuses_the_calls_of_an_equal_model_object(flow, model, tmp_path):
    async def usage(model, **options):
        rows = surestep.load(flow).batch([{"text": "a"}], model=model, store=tmp_path / "runs.db", **options)
        return [(result.usage.model_calls, result.usage.reused_calls) async for result in rows]

    assert asyncio.run(usage(model)) == [(2, 0)]
    edit(flow, '"second <', '"2nd <')
    assert asyncio.run(usage(type(model)())) == [(1, 1)]
    assert asyncio.run(usage(model, fresh=True)) == [(2, 0)]


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv", "out.xlsx"])
@pytest.mark.parametrize("anew", ["--fresh", "--redo=completed"])
def test_rows_that_were_to_run_anew_do_so_when_the_batch_goes_on(batch, texts, model, tmp_path, anew, out):
    texts("a", "b", "c")
    batch(out=out)
    model.trouble = {("second", "b"): KeyboardInterrupt()}
    assert batch(anew, "--concurrency=1", out=out)[0] == 130
    model.trouble = {}
    assert batch(out=out)[0] == 0
    assert sorted(model.calls) == [("first", "c"), ("second", "b"), ("second", "c")]
    assert not list(tmp_path.glob(".*unbegun"))


def test_a_budget_does_not_bring_back_results_that_were_given_up(batch, texts, model):
    texts("a", "b")
    batch()
    assert batch("--fresh", "--budget", "tokens=20")[0] == 1
    assert batch()[0] == 0 and model.calls == [("first", "b"), ("second", "b")]


def test_with_no_store_an_interruption_does_not_free_a_tool(batch, sent, flow, texts, model):
    texts("a", "b")
    batch("--no-store")
    edit(flow, "steps:", "steps:  # edited")
    model.trouble = {("first", "a"): KeyboardInterrupt()}
    assert batch("--no-store", "--concurrency=1")[0] == 130
    model.trouble = {}
    assert "2 rows stopped before a tool" in batch("--no-store")[1] and sent() == "ab"


@pytest.mark.parametrize("before", [{}, {"size": "5"}, {"size": 5, "note": "gone"}])
@pytest.mark.parametrize("trial", [(), ("--max-rows=1",)])
def test_a_row_is_known_again_when_the_workflow_takes_another_column(
    batch, sent, flow, write, model, before, trial
):
    def rows(others):
        write("rows.jsonl", "".join(json.dumps({"text": text, **others}) + "\n" for text in "ab"))

    rows(before)
    batch()
    rows({"size": 5})
    edit(flow, "properties: {", "properties: {size: {type: integer}, ")
    for flags in (trial, ()):
        assert batch(*flags)[0] == 0 and model.calls == [] and sent() == "ab"


def test_another_row_in_the_same_place_has_no_past(batch, sent, flow, texts):
    texts("a")
    batch()
    texts("b")
    edit(flow, "steps:", "steps:  # edited")
    assert batch()[0] == 0 and sent() == "ab"


def test_a_row_that_was_held_back_stays_so(batch, sent, flow, texts, lines, model, tmp_path):
    texts("a")
    batch(out="first.jsonl")
    shutil.move(tmp_path / "first.jsonl", tmp_path / "out.jsonl")
    for old, new in [('text }}"', 'text }}-"'), ("steps:", "steps:  # edited")]:
        edit(flow, old, new)
        assert batch()[0] == 1 and sent() == "a"
    again = surestep.load(flow).rerun(lines()[0]["run_id"], store=tmp_path / ".surestep/runs.db")
    assert "--repeat-tools" in again.error and sent() == "a"
