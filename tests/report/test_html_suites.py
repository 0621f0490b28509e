"""The reports of `test` and `eval`, in a real browser."""

from xml.etree import ElementTree

import pytest

from support.browser import NARROW
from support.paths import ROOT
from surestep.evaluation.results import (
    VALIDITIES,
    BadRow,
    Columns,
    Evaluation,
    Miss,
    RepairCause,
    Share,
    Trial,
    WrongRow,
)
from surestep.interpreter.result import Usage
from surestep.report.html import write_eval_report

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_the_test_report_lists_cases_failures_and_what_no_case_covered(cli, write, visit, tmp_path):
    write(
        "triage.test.yaml",
        f"""
        workflow: {ROOT / "workflows" / "triage.yaml"}
        cases:
          - name: a bug
            input: {{text: It crashes, paid: 0}}
            replies: {{classify: [{{kind: bug, refund: 0}}]}}
            expect: {{structured: {{queue: bug}}}}
          - name: {MARKUP}
            input: {{text: Charged twice, paid: 20}}
            replies: {{classify: [{{kind: billing, refund: 20}}], reply: [Refunded.]}}
            expect: {{structured: {{queue: elsewhere}}}}
        """,
    )
    assert cli("test", ".", "--report", "tests.html").returncode == 1
    page = visit(tmp_path / "tests.html")
    assert page.texts(".figures dd") == ["1 of 2", "60%", "2 of 5"]
    assert page.texts(".case") == ["✓a bug", f"✕{MARKUP}"]
    assert "elsewhere" in page.text(".failure")
    assert len(page.all(".line.missed[data-edge$='classify/degrade']")) == len(page.all(".line.missed")) == 1
    assert page.faults() == []
    assert page.texts(".edges li:has(.bad) code") == ["output.refund <= input.paid", "goto hand_over"]

    page.click('[data-step="reply"]')
    assert page.texts(".lines a") == [MARKUP]
    page.click(".lines a")
    assert "Refunded." in page.text(".panel")
    page.click(".case", "a bug")
    assert page.texts(".place b") == ["classify"]
    assert page.faults() == []
    link = page.driver.current_url
    page.back()
    assert "Refunded." in page.text(".panel")
    page = visit(link, size=NARROW, dark=True)
    assert (page.text(".panel h2"), page.faults(), page.overflows()) == ("a bug", [], False)


def test_every_example_is_drawn_with_no_step_over_another(cli, visit, tmp_path):
    assert cli("test", ROOT / "tests" / "workflows", "--report", "tests.html").returncode == 0
    page = visit(tmp_path / "tests.html")
    assert len(page.all(".workflow")) > 5
    measure_boxes = """
        const boxes = [...document.querySelectorAll(".step, .ending")];
        return boxes.map((one) => one.getBoundingClientRect().toJSON());
    """
    for workflow in page.all(".workflow"):
        workflow.click()
        page.settle()
        boxes = page.driver.execute_script(measure_boxes)
        assert len(boxes) > 1
        for index, a in enumerate(boxes):
            for b in boxes[:index]:
                assert (
                    a["right"] <= b["left"]
                    or b["right"] <= a["left"]
                    or a["bottom"] <= b["top"]
                    or b["bottom"] <= a["top"]
                )


@pytest.mark.parametrize(
    ("arguments", "status", "passed", "said"),
    [
        (["good", "--fail-under", "50"], "passed", "2 of 2", ""),
        (["good", "-k", "first"], "passed", "1 of 1", "1 case not selected"),
        (["good", "--fail-under", "51"], "failed: coverage too low", "2 of 2", "below --fail-under 51"),
        (["good", "-k", "third"], "failed: no cases", "0 of 0", "No case has `third`"),
        (["empty"], "failed: no cases", "0 of 0", "No *.test.yaml file"),
        (["good", "bad/file.test.yaml"], "1 failed", "2 of 3", "`cases` is empty"),
        (["good", "bad/flow.test.yaml", "-k", "first"], "1 failed", "1 of 2", "nowhere"),
        (["bad"], "2 failed", "0 of 2", "nowhere"),
    ],
)
def test_both_reports_agree_with_the_exit_code(cli, write, visit, tmp_path, arguments, status, passed, said):
    flow = "version: 1\nsteps: {a: {prompt: {text: Hi}, routes: [{when: output == 'z', end: 1}, %s]}}"
    write("good/flow.yaml", flow % "end: 2")
    write("bad/flow.yaml", flow % "goto: nowhere")
    cases = "[{name: first, replies: {a: [x]}}, {name: second, replies: {a: [y]}}]"
    for folder in ("good", "bad"):
        write(f"{folder}/flow.test.yaml", f"workflow: flow.yaml\ncases: {cases}")
    write("bad/file.test.yaml", "workflow: ../good/flow.yaml\ncases: []")
    (tmp_path / "empty").mkdir()
    done = cli("test", *arguments, "--report", "tests.html", "--junit", "tests.xml")
    page, junit = visit(tmp_path / "tests.html"), ElementTree.parse(tmp_path / "tests.xml").getroot()
    assert (page.text(".banner .badge"), page.texts(".figures dd")[0]) == (status, passed)
    assert said in page.text()
    reasons = [found.text for found in (*junit.iter("failure"), *junit.iter("error"))]
    assert int(junit.get("failures")) + int(junit.get("errors")) == len(reasons)
    assert done.returncode == bool(reasons) == (status != "passed")
    assert not reasons or said in "".join(reasons)


def trial(mode, right, rows):
    wrong = [
        WrongRow(
            row=row + 1,
            input={"text": f"{mode} {MARKUP}"},
            status="completed",
            validity="valid",
            structured={"kind": "bug"},
            misses=[Miss(field="kind", expected="billing", actual="bug")],
            error=None,
            rejected=None,
        )
        for row in range(right, rows)
    ]
    accuracy = Share(count=right, total=rows)
    return Trial(
        model="scripted",
        mode=mode,
        rows=rows,
        validity={name: Share(count=rows if name == "valid" else 0, total=rows) for name in VALIDITIES},
        fields={"kind": accuracy},
        all_fields=accuracy,
        usage=Usage(model_calls=rows, cost=0.00042),
        seconds=1,
        median_row_seconds=0.1,
        repair_causes=[
            RepairCause(kind="rule", step="a", name="output.n < 3", repairs=2, example="Too big.")
        ],
        wrong_rows=wrong,
    )


@pytest.fixture
def eval_page(visit, tmp_path):
    def eval_page(*trials):
        evaluation = Evaluation(
            workflow="triage",
            data=f"{MARKUP}.csv",
            columns=Columns(inputs=["text"], labels=["kind"], ignored=[]),
            bad_rows=[BadRow(row=11, error="It has no text.")],
            trials=list(trials),
            unmet=["kind is below 90%."],
        )
        write_eval_report(tmp_path / "eval.html", evaluation)
        return visit(tmp_path / "eval.html")

    return eval_page


def test_the_chart_draws_each_accuracy_and_its_interval_to_scale(eval_page):
    page = eval_page(trial("prompted", 5, 10), trial("schema", 9, 10))
    track, interval, dot = (page.all(part)[1].rect for part in (".track", ".range", ".dot"))
    places = interval["x"], dot["x"] + dot["width"] / 2, interval["x"] + interval["width"]
    assert [(x - track["x"]) / track["width"] for x in places] == pytest.approx([0.596, 0.9, 0.982], abs=0.01)
    assert page.texts(".interval b") == ["50%", "90%"]
    for fact in (
        f"{MARKUP}.csv",
        "kind is below 90%.",
        "Row 11: It has no text.",
        "output.n < 3",
        "$0.00042",
    ):
        assert fact in page.text()


def test_the_wrong_rows_are_listed_for_each_trial(eval_page):
    page = eval_page(trial("prompted", 5, 10), trial("schema", 9, 10))
    assert page.texts(".wrong td:first-child") == ["6", "7", "8", "9", "10"]
    page.click(".chip", "schema")
    assert page.texts(".wrong td p") == [f"text schema {MARKUP}", 'kind "bug" expected "billing"']
    page.click(".wrong a")
    assert page.driver.current_url.endswith("#/trial/2/row/10")
    page.back()
    page.back()
    assert len(page.all(".wrong tbody tr")) == 5


@pytest.mark.parametrize("dark", [False, True])
def test_an_evaluation_is_accessible_and_fits_a_phone(eval_page, dark):
    page = eval_page(trial("prompted", 5, 10), trial("schema", 9, 10))
    page.look(dark=dark)
    assert page.faults() == []
    page.look(NARROW, dark)
    assert (page.faults(), page.overflows()) == ([], False)
    assert min(part.rect["width"] for part in page.all(".track, .wrong td > div")) > 150


def test_thousands_of_wrong_rows_are_cut_short_and_a_rare_hit_is_not_rounded_away(eval_page):
    page = eval_page(trial("schema", 1, 5000))
    assert "The first 1,000 of 4,999" in page.texts(".notice")[0]
    assert page.texts(".interval b") == ["1%"]


def test_changed_rows_sets_confusions_and_judges_are_shown(flow, write, visit, tmp_path):
    judge = write("judge.yaml", "steps: {s: {set: {correct: false, reason: Too curt.}}}")
    rows = [{"text": MARKUP, "kind": "a", "tags": ["x", "y"]}, {"text": "2", "kind": "b", "note": "Hello"}]
    evaluation = None
    for kind in "ab":
        output = "output: {type: object, properties: {kind: {enum: [a, b]}, tags: {type: array}, note: {}}}\n"
        workflow = flow(output + f"steps: {{s: {{set: {{kind: {kind}, tags: [x], note: Hi}}}}}}")
        evaluation = workflow.evaluate(
            rows, score={"tags": "set", "note": f"judge:{judge}"}, baseline=evaluation
        )
    write_eval_report(tmp_path / "eval.html", evaluation)
    page = visit(tmp_path / "eval.html")
    assert page.texts(".changed td p") == [f"text {MARKUP}", "kind broken", "text 2", "kind fixed"]
    assert page.texts(".sets td")[-4:] == ["100%", "50%", "67%", "50%"]
    assert page.texts(".confusions td") == ["kind", '"a"', '"b"', "1"]
    assert "The judge: Too curt." in page.text() and "Its judges" in page.text()
