import asyncio
import json

import pytest

import surestep
from support.provider import Provider
from surestep import ModelError, UsageError
from surestep.cli.scoreboard import as_text
from surestep.evaluation.examples import read_examples
from surestep.evaluation.plan import Plan
from surestep.evaluation.results import Share
from surestep.evaluation.thresholds import Thresholds
from surestep.evaluation.trials import evaluate
from surestep.hosts.options import Options
from surestep.testing import ScriptedModel

WORKFLOW = """
version: 1
name: sort
input: {type: object, required: [text], properties: {text: {type: string}, code: {type: string}}}
steps:
  sort:
    prompt: {text: "Sort <{{ input.text }}>"}
    output:
      type: object
      required: [kind]
      additionalProperties: false
      properties:
        kind: {enum: [bug, billing]}
        refund: {type: number, default: 0}
        code: {type: string}
        buyer: {type: object, properties: {zip: {type: string}}}
    rules: [{check: "(output.refund | default(0)) <= 100", message: too much}]
    retry: {attempts: 0}
"""


@pytest.fixture
def examples(write):
    def examples(name, content, workflow=WORKFLOW, **options):
        program = surestep.load(write("flow.yaml", workflow)).program
        return program, read_examples(program.flow, str(write(name, content)), **options)

    return examples


def measured(loaded, replies, thresholds=None):
    program, examples = loaded
    plan = Plan(examples, thresholds or Thresholds(), None, None)
    return asyncio.run(evaluate(program, plan, [Options(model=ScriptedModel(replies))], concurrency=1))


def counts(shares):
    return {name: (share.count, share.total) for name, share in shares.items()}


@pytest.mark.parametrize(
    ("count", "total", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (15, 148, 0.0624, 0.1605), (0, 20, 0, 0.1611), (1, 29, 0.0061, 0.1718)],
)
def test_wilson_intervals(count, total, low, high):
    share = Share(count=count, total=total)
    assert (share.low, share.high) == pytest.approx((low, high), abs=5e-5)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": "x", "kind": "bug", "refund": 1.5, "buyer": {"zip": "01234"}, "note": 1}'),
        (
            "a.jsonl",
            '{"input": {"text": "x"}, "note": 1, '
            '"expect": {"kind": "bug", "refund": 1.5, "buyer": {"zip": "01234"}}}',
        ),
        ("a.csv", "\ufeffText;Kind;Refund;Buyer.Zip;note\r\n\r\nx;Bug;1,5;01234;1\r\n"),
        ("a.csv", "input.text,expect.kind,Expect.Refund,expect.buyer.zip,note\nx,bug,1.5,01234,1"),
    ],
)
def test_every_form_gives_the_same_example(examples, name, content):
    _, read = examples(name, content)
    [example] = read.rows
    assert example.input == {"text": "x"}
    assert {label.name: label.value for label in example.labels} == {
        "kind": "bug",
        "refund": 1.5,
        "buyer.zip": "01234",
    }
    assert (read.columns.inputs, read.columns.ignored, read.warnings) == (["text"], ["note"], [])


def test_a_clash_is_settled_by_the_explicit_form(examples):
    with pytest.raises(UsageError, match=r"`input\.code` or `expect\.code`"):
        examples("a.csv", "text,code\nx,1")
    [example] = examples("a.csv", "text,code,expect.code\nx,1,2")[1].rows
    assert (example.input["code"], example.labels[0].value) == ("1", "2")
    with pytest.raises(UsageError, match="Did you mean `kind`"):
        examples("a.csv", "text,expect.knid\nx,bug")


def test_labels_that_cannot_be_met_or_are_missing_are_pointed_out(examples):
    assert "not a valid `kind`" in examples("a.csv", "text,kind\nx,other")[1].warnings[0]
    assert "No accuracy is measured" in examples("a.csv", "text,label\nx,bug")[1].warnings[0]


def test_every_figure(examples):
    loaded = examples("a.csv", "text,kind,refund\n" + "x,bug,0\n" * 6 + "x,bug,lots,!\nx,bug,\n")
    good = {"kind": "bug"}
    replies = [good, '```json\n{"kind": "Bug"}\n```', {"kind": "?"}, good, {"kind": "bug", "refund": 900}]
    replies += [{"kind": "billing"}, {"kind": "?"}, "prose", ModelError("down"), good]
    evaluation = measured(loaded, replies)
    [trial] = evaluation.trials
    assert [bad.row for bad in evaluation.bad_rows] == [7]
    assert [share.count for share in trial.validity.values()] == [2, 1, 2, 1, 1, 0]
    assert counts(trial.fields) == {"kind": (4, 7), "refund": (4, 6)}
    assert (trial.all_fields.count, trial.usage.model_calls) == (4, 10)
    assert [(cause.kind, cause.name, cause.repairs) for cause in trial.repair_causes] == [
        ("field", "kind", 2),
        ("rule", "(output.refund | default(0)) <= 100", 1),
    ]
    assert [(row.row, row.validity) for row in trial.wrong_rows] == [
        (4, "repaired"),
        (5, "degraded"),
        (6, "failed"),
    ]
    assert 'row 4: kind is "billing", not "bug"' in as_text(evaluation)


def test_a_null_result_is_wrong_even_for_a_null_label(examples):
    loaded = examples("a.jsonl", '{"text": "x", "buyer": null}\n' * 2)
    assert counts(measured(loaded, [{"kind": "bug"}, "no", "no"]).trials[0].fields) == {"buyer": (1, 2)}


def test_a_result_with_no_schema_is_compared_by_its_own_type(examples):
    ending = "    routes: [{end: {zip: '007', n: 2.5, ok: true}}]\n"
    loaded = examples("a.csv", "text,zip,n,ok,id\nx,007,2.50,TRUE,1\nx,7,3,false,2", WORKFLOW + ending)
    assert loaded[1].columns.ignored == ["id"]
    assert set(counts(measured(loaded, [{"kind": "bug"}] * 2).trials[0].fields).values()) == {(1, 2)}


def test_labels_are_known_through_a_called_workflow_and_beside_an_ending_that_may_be_anything(
    examples, write
):
    write("inner.yaml", "steps: {rate: {set: {share: 2.5}, degrade: {value: 0}}}")
    loaded = examples("a.csv", "text;share\nx;2,5", "steps: {outer: {workflow: inner.yaml}}")
    assert (loaded[1].columns.inputs, loaded[1].columns.labels) == (["text"], ["share"])
    assert counts(measured(loaded, []).trials[0].fields) == {"share": (1, 1)}


def test_a_row_that_waits_says_for_what(examples):
    loaded = examples("a.csv", "text,expect\nx,y", "steps: {check: {ask: 'Is {{ input.text }} right?'}}")
    assert "row 1: waiting. check asks: Is x right?" in as_text(measured(loaded, []))


def test_a_text_result_is_scored_whole(examples):
    plain = "version: 1\nname: say\nsteps: {say: {prompt: {text: '{{ input.text }}'}}}"
    loaded = examples("a.csv", "text,expect\nx,Paris\ny,Rome", plain)
    assert counts(measured(loaded, ["Paris\n", "Milan"]).trials[0].fields) == {"result": (1, 2)}


@pytest.mark.parametrize(
    ("thresholds", "unmet"),
    [
        (Thresholds(valid=1, accuracy={None: 0.5}), 0),
        (Thresholds(accuracy={None: 0.51}), 1),
        (Thresholds(accuracy={None: 1, "kind": 0.5}), 0),
    ],
)
def test_thresholds(examples, thresholds, unmet):
    loaded = examples("a.csv", "text,kind,refund\nx,bug,0\nx,billing,0\nnever,bug,9", max_rows=2)
    assert len(measured(loaded, [{"kind": "bug"}] * 2, thresholds=thresholds).unmet) == unmet


def test_no_gate_passes_on_rows_that_were_not_measured(examples):
    loaded = examples("a.jsonl", '{"text": "x", "kind": "bug"}\n{"kind": "bug"}')
    assert "1 of the rows" in measured(loaded, [{"kind": "bug"}], thresholds=Thresholds(valid=0.5)).unmet[0]
    assert "every row failed" in measured(loaded, [ModelError("bad key", "auth")]).unmet[0]
    with pytest.raises(UsageError, match="No row has a label `refund`"):
        Thresholds(accuracy={"refund": 0.5}).require_measurable(loaded[1])


def test_the_command_compares_models_and_modes(write, cli, tmp_path):
    write("flow.yaml", WORKFLOW)
    write("rows.csv", "text,kind,id\na,bug,1\nb,bug,2\n")
    flags = "--model openai/good --model openai/bad --mode prompted --mode schema --min-accuracy kind=90%"
    with Provider(lambda request: {"kind": "bug" if request.model == "good" else "billing"}) as provider:
        ran = cli(
            "eval",
            "flow.yaml",
            "rows.csv",
            *flags.split(),
            "--api-base",
            provider.url,
            "--json",
            "--report=r.html",
        )
    assert ran.returncode == 1, ran.stderr
    assert "Inputs: `text`. Labels: `kind`. Ignored: `id`." in ran.stderr
    assert "openai/bad (schema): the accuracy of `kind` is 0.0%" in ran.stderr
    assert [
        (one["model"], one["mode"], one["fields"]["kind"]["rate"]) for one in json.loads(ran.stdout)["trials"]
    ] == [
        ("openai/good", "prompted", 1),
        ("openai/good", "schema", 1),
        ("openai/bad", "prompted", 0),
        ("openai/bad", "schema", 0),
    ]
    assert [request.schema is not None for request in provider.requests] == [False, False, True, True] * 2
    assert "openai/bad" in (tmp_path / "r.html").read_text()


ECHO = """
version: 1
input: {type: object, required: [given], properties: {given: {}}}
output: {type: object, properties: {got: SCHEMA}}
steps: {echo: {set: {got: "{{ input.given }}"}}}
"""


@pytest.mark.parametrize(
    ("schema", "given", "label", "right"),
    [
        ("{type: string}", "Caf\xe9", "Cafe\u0301", 1),
        ("{type: string}", "Cafe\u0301", "Caf\xe9", 1),
        ("{type: string}", "Caf\xe9", "Cafe", 0),
        ("{enum: [Caf\xe9]}", "Caf\xe9", "Cafe\u0301", 1),
        ("{type: array}", [{"\xe9": "\xe9 "}], [{"e\u0301": "e\u0301"}], 1),
        ("{type: object, properties: {\xe9: {}}}", {"\xe9": 1}, {"e\u0301": 1}, 1),
        ("{type: string, format: date-time}", "2024-03-14T09:00:00Z", "2024-03-14T10:00:00+01:00", 1),
        ("{type: string, format: date-time}", "2024-03-14T09:00:00Z", "2024-03-14T09:00:00+01:00", 0),
    ],
)
def test_another_spelling_of_the_same_value_is_right(examples, schema, given, label, right):
    loaded = examples("a.jsonl", json.dumps({"given": given, "got": label}), ECHO.replace("SCHEMA", schema))
    evaluation = measured(loaded, [])
    assert (evaluation.trials[0].all_fields.count, evaluation.warnings) == (right, [])


def test_a_column_of_labels_shows_its_own_order_of_day_and_month(examples):
    content = "given,got\n2024-02-01,01/02/2024\n2024-03-14,14/03/2024"
    loaded = examples("a.csv", content, ECHO.replace("SCHEMA", "{type: string, format: date}"))
    assert counts(measured(loaded, []).trials[0].fields) == {"got": (2, 2)}
