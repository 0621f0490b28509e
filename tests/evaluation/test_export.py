"""`runs --export`: stored runs become rows that `eval` reads back as they were."""

import csv
import json

import pytest

import surestep
from surestep.evaluation.examples import read_examples
from surestep.testing import ScriptedModel

KIND = "{type: object, required: [kind], properties: {kind: {enum: [bug, billing, unsure]}}}"
FLOW = f"""
input: {{type: object, required: [text], properties: {{text: {{type: string}}}}}}
steps:
  sort:
    prompt: {{text: "Sort {{{{ input.text }}}}"}}
    output: {KIND}
    repair: {{attempts: 0}}
    degrade: {{goto: review}}
    routes:
      - {{when: "output.kind == 'unsure'", goto: review}}
      - end: {{kind: "{{{{ output.kind }}}}", by: model}}
  review:
    ask: Which kind is it?
    output: {KIND}
    degrade: {{value: {{kind: unsure}}}}
    routes: [end: {{kind: "{{{{ output.kind }}}}", by: person}}]
"""


@pytest.fixture
def stored(write, tmp_path):
    workflow, store = surestep.load(write("flow.yaml", FLOW)), tmp_path / ".surestep/runs.db"

    def stored(text, kind, **reply):
        result = workflow.run({"text": text}, model=ScriptedModel([{"kind": kind}]), store=store)
        if reply:
            workflow.resume(result, **reply)

    stored("Charged twice", "unsure", answer={"kind": "billing"})
    stored("Charged twice", "bug")
    stored("It crashes", "bug")
    stored("Garbled", "nonsense", answer={"kind": "bug"})
    stored("Still waits", "unsure")
    stored("Declined", "unsure", decline=True)
    workflow.evaluate(
        [{"text": "A test row", "kind": "bug"}], model=ScriptedModel([{"kind": "bug"}]), store=store
    )
    return stored


def rows_in(path):
    examples = read_examples(surestep.load(path.with_name("flow.yaml")).program.flow, path)
    assert not examples.bad_rows
    return {row.input["text"]: {one.name: one.value for one in row.labels} for row in examples.rows}


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.csv", "rows.xlsx"])
def test_rows_are_read_back_unchanged_and_a_person_wins(stored, cli, tmp_path, name):
    odd = ["=1+1", "- a list", "007", "TRUE", ' two\r\nlines, "quoted" é ', ""]
    for text in odd:
        stored(text, "bug")
    ran = cli("runs", "--export", name)
    assert ran.returncode == 0 and "2 answered by a person" in ran.stderr, ran.stderr
    assert rows_in(tmp_path / name) == {
        "Charged twice": {"kind": "billing", "by": "person"},
        "Garbled": {"kind": "bug", "by": "person"},
        **{text: {"kind": "bug", "by": "model"} for text in ["It crashes", *odd]},
    }
    if name == "rows.csv":
        with (tmp_path / name).open(newline="", encoding="utf-8-sig") as file:
            assert not any(cell.startswith(("=", "-")) for row in csv.reader(file) for cell in row)


def test_filters_keep_to_answers_a_step_and_a_workflow(stored, cli, write, tmp_path):
    surestep.load(write("other.yaml", "steps: {one: {set: {n: 1}}}")).run(
        store=tmp_path / ".surestep/runs.db"
    )
    assert "--workflow" in cli("runs", "--export", "a.csv").stderr and not (tmp_path / "a.csv").exists()
    cli("runs", "--export", "a.csv", "--workflow", "flow", "--answered", "--step", "sort")
    text = (tmp_path / "a.csv").read_text(encoding="utf-8-sig")
    assert text == "input.text,expect.kind\nCharged twice,billing\nGarbled,bug\n"
    cli("runs", "--export", "b.jsonl", "--limit", "1")
    assert json.loads((tmp_path / "b.jsonl").read_text()) == {"input": {}, "expect": {"n": 1}}


def test_labels_that_a_user_has_are_kept(stored, cli, tmp_path):
    path, own = tmp_path / "labels.csv", b"id;kind;text\r\n1;bug;charged twice\r\n2;bug;Slow"
    path.write_bytes(own)
    assert cli("runs", "--export", path).returncode == 2 and path.read_bytes() == own
    stored("=A1", "unsure", answer={"kind": "bug"})
    for known in ("1 row", "3 rows"):
        ran = cli("runs", "--export", path, "--answered", "--append")
        assert path.read_bytes() == own + b"\r\n;bug;Garbled\r\n;bug;'=A1\r\n", ran.stderr
        assert "other labels for 1 of these" in ran.stderr and f"already had {known}" in ran.stderr


def test_an_answer_wins_where_the_run_ends_with_the_models_value_or_fails(write, cli, tmp_path):
    store = tmp_path / ".surestep/runs.db"
    for text, route in (("kept", 'end: "{{ steps.sort.output }}"'), ("failed", "fail: Broken")):
        flow = FLOW.replace('end: {kind: "{{ output.kind }}", by: person}', route).replace(
            "    degrade: {goto: review}\n", ""
        )
        workflow = surestep.load(write("flow.yaml", flow))
        result = workflow.run({"text": text}, model=ScriptedModel([{"kind": "unsure"}]), store=store)
        workflow.resume(result, answer={"kind": "bug"})
    cli("runs", "--export", "rows.jsonl")
    assert rows_in(tmp_path / "rows.jsonl") == {"kept": {"kind": "bug"}, "failed": {"kind": "bug"}}


@pytest.mark.parametrize("column", ["kind", "Kind"])
def test_a_label_that_came_in_with_the_input_is_not_exported_as_input(write, cli, tmp_path, column):
    workflow, model = surestep.load(write("flow.yaml", FLOW)), ScriptedModel([{"kind": "bug"}])
    workflow.run({"text": "Slow", column: "bug", "id": 7}, model=model, store=tmp_path / ".surestep/runs.db")
    assert cli("runs", "--export", "rows.jsonl").returncode == 0
    assert json.loads((tmp_path / "rows.jsonl").read_text())["input"] == {"text": "Slow", "id": 7}


def test_an_export_of_nothing_says_why(stored, cli):
    assert "1 run still waiting" in cli("runs", "--export", "a.csv", "--status", "waiting").stderr
    assert "No stored run matches" in cli("runs", "--export", "a.csv", "--workflow", "flwo").stderr


def test_an_export_of_nothing_fails_unless_it_only_adds(stored, cli):
    nothing = ["runs", "--export", "a.csv", "--status", "waiting"]
    assert cli(*nothing).returncode == cli(*nothing, "--append").returncode == 1
    assert cli("runs", "--export", "a.csv").returncode == 0
    assert (cli(*nothing, "--append").returncode, cli(*nothing, "--overwrite").returncode) == (0, 1)


def test_the_runs_of_an_evaluation_are_kept_apart_whoever_made_it(stored, cli, tmp_path):
    surestep.load(tmp_path / "flow.yaml").evaluate(
        [{"text": "A tenant's test row", "kind": "bug"}],
        model=ScriptedModel([{"kind": "bug"}]),
        store=tmp_path / ".surestep/runs.db",
        tenant="north",
    )
    assert [len(json.loads(cli("runs", "--json", *more).stdout)) for more in ([], ["--trials"])] == [6, 2]
    cli("runs", "--export", "a.jsonl", "--limit", "3")
    assert list(rows_in(tmp_path / "a.jsonl")) == ["Garbled"]
