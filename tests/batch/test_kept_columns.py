import csv
import json

import pytest
from openpyxl import load_workbook

from surestep.errors import UsageError

OUTPUTS = ["out.jsonl", "out.csv", "out.xlsx"]


@pytest.fixture
def rows(write):
    return lambda *rows: write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def results(tmp_path, lines):
    def results(out, *columns):
        if out.endswith(".jsonl"):
            found = [line | (line["structured"] or {}) for line in lines(out)]
        elif out.endswith(".csv"):
            found = list(csv.DictReader((tmp_path / out).read_text("utf-8-sig").splitlines()))
        else:
            header, *cells = load_workbook(tmp_path / out).active.values
            found = [dict(zip(header, row, strict=True)) for row in cells]
        return [tuple(row.get(name) or None for name in columns) for row in found]

    return results


@pytest.mark.parametrize("store", [(), ("--no-store",)])
@pytest.mark.parametrize("out", OUTPUTS)
def test_adding_editing_and_dropping_a_kept_column_costs_no_call(batch, rows, results, model, out, store):
    rows({"id": "007", "text": "a"}, {"id": "008", "text": "a"}, {"text": "b"})
    assert batch(*store, out=out)[0] == 0 and len(model.calls) == 6
    ids = results(out, "run_id")

    assert batch("--keep", "ID", *store, out=out)[0] == 0 and not model.calls
    assert results(out, "ID", "loud") == [("007", "A"), ("008", "A"), (None, "B")]

    for edited in ("x", "Zoë"):
        rows({"id": edited, "text": "a"}, {"id": "008", "text": "a"}, {"id": edited, "text": "b"})
        code, said = batch("--keep", "ID", *store, out=out)
        assert (code, model.calls) == (0, []) and "warning" not in said
        assert results(out, "ID", "loud") == [(edited, "A"), ("008", "A"), (edited, "B")]
        assert results(out, "run_id") == ids

    assert batch(*store, out=out)[0] == 0 and not model.calls
    assert results(out, "ID") == [(None,)] * 3


@pytest.mark.parametrize("prompt", ["{{ input['id'] }}", "{{ input | tojson }}"])
def test_editing_a_kept_column_that_a_prompt_reads_runs_the_row(batch, rows, model, write, prompt):
    write("first.md", "first <{{ input.text }}> " + prompt)
    text = write("copy.yaml", "").with_name("flow.yaml").read_text()
    write(
        "flow.yaml",
        text.replace("{text: {type: string}}}", "{text: {type: string}}, additionalProperties: true}"),
    )
    rows({"id": 1, "text": "a"}, {"id": 2, "text": "b"})
    assert batch("--keep", "id", "--no-store")[0] == 0
    rows({"id": 1, "text": "a"}, {"id": 3, "text": "b"})
    batch("--keep", "id", "--no-store")
    assert {text for _, text in model.calls} == {"b"}


@pytest.mark.parametrize("out", OUTPUTS)
def test_a_kept_column_gives_way_to_a_result_of_its_name_and_stays_on_a_bad_row(batch, rows, results, out):
    rows({"status": "new", "text": "a"}, {"status": "old"})
    for _ in range(2):
        assert batch("--keep", "status", out=out)[0] == 1
        assert results(out, "input.status", "status") == [("new", "completed"), ("old", "failed")]


def test_keeping_a_column_that_no_row_has_is_refused_before_any_call(batch, rows, model):
    rows({"ticket": 1, "text": "a"})
    with pytest.raises(UsageError, match=r"has no column `tickt` to keep. Did you mean `ticket`"):
        batch("--keep", "tickt")
    assert not model.calls


@pytest.mark.parametrize("out", OUTPUTS)
def test_max_rows_runs_the_first_rows_and_leaves_the_later_results(batch, texts, results, model, write, out):
    texts("a", "b", "c")
    assert batch("--max-rows", "2", out=out)[0] == 0
    assert results(out, "loud") == [("A",), ("B",)]
    assert batch(out=out)[0] == 0 and {text for _, text in model.calls} == {"c"}
    ids = results(out, "run_id")

    assert batch("--max-rows", "1", out=out)[0] == 0 and not model.calls
    assert results(out, "run_id") == ids

    write("first.md", "edited <{{ input.text }}>")
    _, said = batch("--max-rows", "1", out=out)
    assert {text for _, text in model.calls} == {"a"}
    assert "2 results past row 1 are from before the workflow changed" in said
    assert results(out, "run_id")[1:] == ids[1:] and results(out, "run_id")[0] != ids[0]
    batch(out=out)
    assert {text for _, text in model.calls} == {"b", "c"}
    assert results(out, "loud") == [("A",), ("B",), ("C",)]


def test_max_rows_may_be_of_any_size(cli, write):
    write("flow.yaml", "steps: {copy: {set: {kind: a}}}")
    write("rows.jsonl", '{"input": {}, "expect": {"kind": "a"}}')
    for command, flag in ("batch", "--dry-run"), ("eval", "--no-store"):
        done = cli(command, "flow.yaml", "rows.jsonl", flag, "--max-rows", str(10**30))
        assert done.returncode == 0, done.stderr
