"""Shots, votes, confidence and tuning in the reports."""

import re

import pytest

import surestep
from support.browser import NARROW
from support.play import NATIVE_TOOLS, play
from support.provider import Provider, Reply
from support.shots import BILLING, ROWS, TEAM, classifier
from surestep.report.html import write_eval_report
from surestep.testing import ScriptedModel

SORT = """
input: {type: object, required: [text], properties: {text: {type: string}}}
vars: {skill: 50}
steps:
  sort:
    prompt: {text: "Skill {{ vars.skill }}, row {{ input.text }}"}
    output: {type: object, required: [kind], properties: {kind: {enum: [good, bad]}}}
"""


def centre(element):
    box = element.rect
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def read_off(page, point):
    """A point's two values, by the first and the last tick of each axis."""
    values = []
    for axis, ticks in enumerate((".x-tick", ".y-tick")):
        first, *_, last = (centre(tick)[axis] for tick in page.all(ticks))
        low, *_, high = (float(re.sub(r"[^\d.]", "", text)) for text in page.texts(ticks))
        values.append(low + (high - low) * (centre(point)[axis] - first) / (last - first))
    return values


@pytest.mark.parametrize("can", [None, NATIVE_TOOLS])
def test_a_call_shows_the_shots_that_it_saw_apart_from_its_own_prompt(flow, write, run_page, can):
    write("rows.csv", ROWS)
    page = run_page(play(flow(classifier()), [BILLING], {"text": "Where is the parcel?"}, can))
    page.click(".step")
    assert page.texts(".shots pre") == ["Where is my parcel now?", "The parcel never came."]
    assert page.texts(".shots code") == ['{"team": "shipping"}'] * 2
    assert re.fullmatch(r"Row 3\s0\.\d\d alike", page.text(".shots small"))
    asked = "".join(page.texts(".part pre"))
    assert "Where is the parcel?" in asked and "never came" not in asked
    page.click("summary", "The shots")
    assert re.search("never came.*shipping.*parcel now.*shipping", page.text(".fold pre"), re.DOTALL)
    assert page.faults() == []


def test_each_vote_and_the_confidence_are_shown(flow, run_page):
    workflow = flow(f"steps: {{a: {{prompt: {{text: Sort.}}, output: {TEAM}, votes: 4}}}}")
    page = run_page(play(workflow, [BILLING, {"team": "other"}, BILLING, BILLING]))
    page.click(".step")
    assert sorted(re.findall(r"vote (\d)", page.text(".entries"))) == list("1234")
    assert "Confidence0.75" in page.texts(".panel .figures > div")


def test_the_nearest_rows_score_is_beside_the_workflows(flow, write, visit, tmp_path):
    rows = write("rows.csv", ROWS)
    evaluation = flow(classifier()).evaluate(rows, model=ScriptedModel([BILLING] * 4))
    write_eval_report(tmp_path / "eval.html", evaluation)
    assert visit(tmp_path / "eval.html").texts(".nearest b") == ["50%", "25%"]


def test_accuracy_is_plotted_against_the_rows_kept(flow, visit, tmp_path):
    class Torn:
        """Sure and right on three rows in four. On the fourth, two votes of three are wrong."""

        calls = 0

        async def complete(self, request):
            row = int(re.search(r"row (\d+)", "".join(message.text for message in request.messages))[1])
            self.calls += 1
            return surestep.ModelReply(
                '{"kind": "%s"}' % ("good" if row % 4 or self.calls % 3 == 0 else "bad")
            )

    rows = [{"text": str(row), "kind": "good"} for row in range(120)]
    evaluation = flow(SORT + "    votes: 3\n").evaluate(rows, model=Torn(), sure=0.9, concurrency=1)
    write_eval_report(tmp_path / "eval.html", evaluation)
    page = visit(tmp_path / "eval.html", size=NARROW)
    assert read_off(page, *page.all(".point")) == pytest.approx([75, 100], abs=1)
    page.click("summary", "As a table")
    assert page.texts(".fold td:nth-child(2), .fold td b") == ["75% (90)", "100%", "100% (120)", "75%"]
    assert (page.faults(), page.overflows()) == ([], False)


def test_a_search_plots_accuracy_against_cost(cli, write, visit, tmp_path):
    def answer(asked):
        skill, row = map(int, re.search(r"Skill (\d+), row (\d+)", asked.text).groups())
        return Reply(
            {"kind": "good" if row * 37 % 100 < skill else "bad"}, input_tokens=skill, output_tokens=10
        )

    write("flow.yaml", SORT)
    write("rows.csv", "text,kind\n" + "".join(f"{row},good\n" for row in range(45)))
    with Provider(answer) as provider:
        flags = "--model", "openai/test", "--api-base", provider.url, "--report", "tune.html"
        for _ in range(2):
            assert cli("tune", "flow.yaml", "rows.csv", "--try", "skill=100", *flags).returncode == 0
    page = visit(tmp_path / "tune.html", dark=True)
    assert page.texts("td").count("Reused") == 2
    assert page.texts(".candidates .prose, .candidates .badge") == [
        "skill 100",
        "winner",
        "skill 50",
        "today",
    ]
    winner, today = (read_off(page, point) for point in page.all(".point"))
    assert winner == pytest.approx([110, 100], abs=1)
    assert today == pytest.approx([60, float(page.texts(".candidates b")[2][:-1])], abs=1)
    assert page.faults() == []
    page.look(NARROW)
    assert (page.faults(), page.overflows()) == ([], False)
