import json

import pytest

from support.provider import Provider, Reply
from surestep import UsageError, WorkflowError
from surestep.cli.scoreboard import as_text
from surestep.testing import ScriptedModel

JUDGE = """
version: 1
name: fair
input: {required: [expected, actual], properties: {expected: {type: string}, actual: {type: string}}}
steps:
  judge:
    prompt: {text: "Is <{{ input.actual }}> the same as <{{ input.expected }}>?"}
    output: {required: [correct], properties: {reason: {type: string}, correct: {type: boolean}}}
    retry: {attempts: 0}
"""
SCORE = {"got": "judge:judge.yaml"}
ROWS = [{"given": "a", "got": "b"}] * 3


def judged(workflow, replies, rows=ROWS):
    return workflow.evaluate(rows, score=SCORE, model=ScriptedModel(replies), concurrency=1)


def test_a_judge_is_repaired_and_its_calls_are_counted_apart(echo, write):
    write("judge.yaml", JUDGE)
    evaluation = judged(echo(), ["hm", {"correct": True}, {"correct": False, "reason": "Not so."}], ROWS[:2])
    [trial] = evaluation.trials
    assert (trial.fields["got"].rate, trial.usage.model_calls, trial.judge_usage.model_calls) == (0.5, 0, 3)
    assert trial.validity["valid"].count == 2 and evaluation.passed
    assert "row 2: got is judged wrong: Not so." in as_text(evaluation)
    assert "names no model" in evaluation.warnings[0]


@pytest.mark.parametrize("policy", ["", "{value: {correct: true}}", "{value: {correct: false}}"])
def test_a_judge_that_fails_gives_neither_right_nor_wrong_and_fails_the_evaluation(echo, write, policy):
    write("judge.yaml", JUDGE + f"    degrade: {policy}\n" * bool(policy))
    evaluation = judged(echo(), [{"correct": True}, "hm", "hm", {"correct": False}])
    [trial] = evaluation.trials
    assert {(share.count, share.total) for share in (trial.fields["got"], trial.all_fields)} == {(1, 2)}
    assert ([one.row for one in trial.unjudged], [one.row for one in trial.wrong_rows]) == ([2], [3])
    assert "no verdict on 1 of the rows" in evaluation.unmet[0]


def test_a_missing_value_is_wrong_without_a_call_and_one_that_the_judge_refuses_has_no_verdict(echo, write):
    write("judge.yaml", JUDGE)
    [trial] = judged(echo(), [], [{"given": None, "got": "b"}, {"given": 1, "got": "b"}]).trials
    assert ([one.row for one in trial.wrong_rows], [one.row for one in trial.unjudged]) == ([1], [2])


def test_a_judge_that_declares_no_expected_needs_no_labels(echo, write):
    write(
        "judge.yaml",
        """
        input: {required: [actual], properties: {actual: {type: string}}, additionalProperties: false}
        steps: {short: {set: {correct: "{{ input.actual | length < 3 }}"}}}
        """,
    )
    [trial] = echo().evaluate([{"given": "ab"}, {"given": "abc"}], score=SCORE).trials
    assert [row.row for row in trial.wrong_rows] == [2]


def test_an_object_is_judged_whole_with_its_rows_input(echo, write):
    write(
        "judge.yaml",
        JUDGE.split("input:")[0] + "steps:" + JUDGE.split("steps:")[1].replace("input.actual", "input"),
    )
    model = ScriptedModel([{"correct": True}])
    workflow = echo("{type: object, properties: {a: {}, b: {}}}")
    workflow.evaluate([{"given": {"a": 1}, "got.a": 2, "got.b": 3}], score=SCORE, model=model)
    asked = json.loads(model.requests[0].messages[-1].text.split("<")[1].split(">")[0])
    assert asked == {
        "input": {"given": {"a": 1}},
        "field": "got",
        "expected": {"a": 2, "b": 3},
        "actual": {"a": 1},
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("correct", "verdict", "no boolean `correct`"),
        ("{type: boolean}", "{type: number}", "no boolean `correct`"),
        ("actual", "answer", "requires `answer`"),
        ("actual: {type: string}", "actual: {type: number}", "takes no string as `actual`"),
        ("expected: {type: string}", "expected: {type: number}", 'the `expected` of row 1, which is "b"'),
        ("input.actual", "input.actaul", r"judge.yaml:6:\d+: error"),
    ],
)
def test_a_judge_that_does_not_fit_is_refused_before_any_call(echo, write, old, new, message):
    write("judge.yaml", JUDGE.replace(old, new))
    model = ScriptedModel([{"correct": True}] * 3)
    with pytest.raises((UsageError, WorkflowError), match=message):
        echo("{type: string}").evaluate(ROWS, score=SCORE, model=model)
    assert model.requests == []


def test_one_judge_on_its_own_server_measures_every_model(write, cli):
    write("flow.yaml", "steps: {say: {prompt: {text: '{{ input.text }}'}}}")
    write("rows.csv", "text,expect\nx,Paris\n")
    with (
        Provider(lambda request: Reply(request.model)) as contenders,
        Provider(lambda request: {"correct": "<good>" in request.text}) as judge,
    ):
        write("judge.yaml", f"{JUDGE}    model: openai/wise\n    api_base: {judge.url}\n")
        flags = "--model openai/good --model openai/bad --score result=judge:judge.yaml --api-base"
        ran = cli("eval", "flow.yaml", "rows.csv", *flags.split(), contenders.url)
    assert ran.returncode == 0, ran.stderr
    assert [request.model for request in judge.requests] == ["wise", "wise"]
    table = {line.split("   ")[0]: line.split() for line in ran.stdout.splitlines()}
    assert [cell for cell in table["result (judge:fair)"] if "%" in cell] == ["100.0%", "0.0%"]
    assert table["Judge calls"][2:] == table["Model calls"][2:] == ["1", "1"]
