import re

import pytest

import surestep
from surestep import ModelError, UsageError

either_way = pytest.mark.parametrize("flags", [(), ("--no-store",)], ids=["store", "no store"])


def louds(lines):
    assert [line["row"] for line in lines] == list(range(1, len(lines) + 1))
    return [line["structured"] and line["structured"]["loud"] for line in lines]


@either_way
def test_each_row_once_in_order_and_nothing_paid_twice(batch, texts, model, lines, flags):
    texts("slow", "b", "b")
    assert batch(*flags)[0] == 0
    first = lines()
    assert louds(first) == ["SLOW", "B", "B"]
    assert len(model.calls) == 6 and len({line["run_id"] for line in first}) == 3
    assert list(first[0]) == ["row", *surestep.Result.model_fields]
    assert batch(*flags)[0] == 0
    assert (model.calls, lines()) == ([], first)


def test_bad_rows_get_a_failed_line(batch, write, lines):
    write("rows.jsonl", '{"text": "a"}\nnot json\n{"text": 5}\nnot json\n{"text": "d"}\n')
    for _ in range(2):
        code, said = batch()
        assert code == 1 and "row 2 failed" in said
        assert louds(lines()) == ["A", None, None, None, "D"]
    assert "rows.jsonl:2" in lines()[1]["error"] and "text: must be a string" in lines()[2]["error"]


@pytest.mark.parametrize(("flags", "steps"), [((), ["second"]), (("--no-store",), ["first", "second"])])
def test_a_failed_row_goes_on(batch, texts, model, lines, flags, steps):
    texts("a", "b", "c")
    model.trouble = {("second", "b"): ModelError("down"), ("second", "c"): "no JSON"}
    assert batch(*flags)[0] == 1
    model.trouble = {}
    assert batch(*flags)[0] == 3
    assert model.calls == [(step, "b") for step in steps]
    assert louds(lines()) == ["A", "B", None]
    assert lines()[1]["usage"]["input_tokens"] == 6 + 6 * len(steps)


def test_a_row_that_was_answered_is_picked_up(batch, flow, texts, model, lines):
    flow.write_text(flow.read_text().replace("prompt: first.md", "ask: Go on?"))
    texts("a", "b")
    assert batch("--store", "runs.db")[0] == 4
    surestep.load(flow).resume(lines()[1]["run_id"], answer="yes", store="runs.db")
    assert batch("--store", "runs.db")[0] == 4
    assert (model.calls, louds(lines())) == ([], [None, "B"])


@either_way
def test_only_changed_rows_run_again_wherever_the_others_moved(batch, texts, model, lines, flags):
    texts("a", "b", "c")
    batch(*flags)
    texts("new", "c", "a", "a")
    _, said = batch(*flags)
    assert "The data has changed: 1 of" in said
    assert sorted({text for _, text in model.calls}) == ["a", "new"] and len(model.calls) == 4
    assert louds(lines()) == ["NEW", "C", "A", "A"]


@either_way
@pytest.mark.parametrize("change", ["prompt", "flag", "environment"])
def test_a_changed_prompt_or_model_is_noticed(batch, texts, write, model, lines, monkeypatch, flags, change):
    texts("a", "b")
    batch(*flags)
    before = lines()
    if change == "prompt":
        write("first.md", "Please: <{{ input.text }}>")
    if change == "environment":
        monkeypatch.setenv("SURESTEP_MODEL", "other/model")
    _, said = batch(*flags, *(["--model", "other/model"] if change == "flag" else []))
    assert "The workflow, its model or its tools have changed: 2 of" in said
    assert len(model.calls) == (2 if change == "prompt" and not flags else 4)
    assert louds(lines()) == ["A", "B"]
    if flags:
        assert lines("out.jsonl.1") == before


def untimed(content):
    return re.sub(rb'"seconds": [^,]+', b"", content)


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])
def test_a_file_cut_anywhere_is_made_whole(batch, texts, model, tmp_path, out):
    texts("a", 'two\n"lines"', "é")
    batch("--no-store", out=out)
    whole = (tmp_path / out).read_bytes()
    for length in range(0, len(whole), 23):
        (tmp_path / out).write_bytes(whole[:length])
        assert batch("--no-store", out=out)[0] == 0
        assert untimed((tmp_path / out).read_bytes()) == untimed(whole)
    (tmp_path / out).write_bytes(whole[:-3])
    batch("--no-store", out=out)
    assert model.calls == [("first", "é"), ("second", "é")]


def test_a_damaged_line_is_run_again(batch, texts, model, lines, tmp_path):
    texts("a", "b", "c")
    batch("--no-store")
    first, _, third = (tmp_path / "out.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "out.jsonl").write_text(f"{first}\0\0\0\n{third}{third}")
    assert "damaged" in batch("--no-store")[1]
    assert len(model.calls) == 2 and louds(lines()) == ["A", "B", "C"]


def test_a_deleted_output_is_rebuilt_from_the_store(batch, texts, model, lines, tmp_path):
    texts("a")
    batch()
    (tmp_path / "out.jsonl").unlink()
    batch()
    assert (model.calls, louds(lines())) == ([], ["A"])
    batch(out="another.jsonl")
    assert len(model.calls) == 2


@pytest.mark.parametrize(
    ("out", "content"),
    [
        ("notes.txt", "my notes"),
        ("mine.jsonl", '{"row": 1, "run_id": "mine"}'),
        ("mine.csv", "row,status,owner\n1,open,me\n"),
        ("mine.csv", "row,status,owner"),
        ("rows.jsonl", '{"text": "a"}\n'),
    ],
)
def test_no_other_file_is_overwritten(batch, texts, write, model, out, content):
    texts("a")
    path = write(out, content)
    with pytest.raises(UsageError, match=r"is not the output of a batch|would overwrite"):
        batch(out=out)
    assert (path.read_text(), model.calls) == (content, [])


def test_an_empty_export_or_no_model_leaves_the_output_alone(batch, texts, lines, monkeypatch):
    texts("a")
    batch()
    monkeypatch.delenv("SURESTEP_MODEL")
    with pytest.raises(UsageError, match="no model is named"):
        batch()
    texts()
    with pytest.raises(UsageError, match="has no rows"):
        batch()
    assert louds(lines()) == ["A"]


@pytest.mark.parametrize(("out", "cause"), [("out.ODS", "writes no .ods file"), ("-", "not `-`")])
def test_an_output_that_would_be_of_no_use_is_refused(batch, texts, model, tmp_path, out, cause):
    texts("a")
    with pytest.raises(UsageError, match=cause):
        batch(out=out)
    assert model.calls == [] and not (tmp_path / out).exists()
