"""The level of confidence at which a step is accurate enough."""

import json
import random
import re
from collections import Counter

import pytest

import surestep
from support.provider import Provider
from support.provider_calls import ANTHROPIC
from surestep.errors import UsageError
from surestep.evaluation.examples import Example
from surestep.evaluation.splitting import rows_of, shuffled_groups, split
from surestep.evaluation.sure import Rated, find_level

FLOW = """
input: {type: object, required: [text], properties: {text: {type: string}}}
vars: {sure: 0.9}
steps:
  sort:
    prompt: {text: "Sort {{ input.text }}"}
    output: &kind {type: object, required: [kind], properties: {kind: {enum: [good, bad]}}}
    votes: 3
    routes:
      - {when: confidence < vars.sure, goto: review}
      - end: {label: "{{ output.kind }}"}
  review:
    REVIEW
    output: *kind
    routes: [end: {label: "{{ output.kind }}"}]
"""


def rated(pairs):
    return [
        Rated(Example(n, n, [], n), confidence, is_right) for n, (confidence, is_right) in enumerate(pairs, 1)
    ]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("draw", [random.Random.random, lambda chance: chance.randint(1, 6) / 6])
def test_the_level_is_the_lowest_on_one_half_and_is_measured_on_the_other(seed, draw):
    chance = random.Random(seed)
    confidences = [draw(chance) * 10 ** -(seed % 2 * 7) for _ in range(400)]
    rows = rated((one, chance.random() < 0.5 + 0.7 * one / max(confidences)) for one in confidences)
    sure = find_level("sort", 0.95, rows, 0)
    picking, checking = (
        [rows[one.row - 1] for one in rows_of(part)]
        for part in split(shuffled_groups(row.example for row in rows), 0.5)
    )

    def accuracy(level):
        kept = [row.is_right for row in picking if row.confidence >= level]
        return sum(kept) / len(kept)

    lowest = min(row.confidence for row in picking if accuracy(row.confidence) >= 0.95)
    assert re.fullmatch(r"\d\.\d+", sure.written_level)
    assert [not one < float(sure.written_level) for one in confidences] == [
        one >= lowest for one in confidences
    ]
    kept = [row.is_right for row in checking if row.confidence >= lowest]
    assert (sure.checked.accuracy.count, sure.checked.kept.count) == (sum(kept), len(kept))
    assert sure.verdict == ("reached" if sum(kept) / len(kept) >= 0.95 else "missed")


@pytest.mark.parametrize(
    ("pairs", "verdict", "words"),
    [
        ([], "too_few", "too few rows"),
        ([(0.9, True)] * 30, "too_few", "too few rows"),
        ([(1.0, n % 4 > 0) for n in range(200)], "no_level", "No level reaches 95%"),
        ([(0.99, True)] * 4 + [(0.5, n % 2 > 0) for n in range(200)], "no_level", "No level reaches 95%"),
    ],
)
def test_no_level_is_given_where_the_rows_show_none(pairs, verdict, words):
    sure = find_level("sort", 0.95, rated(pairs), 0)
    assert (sure.verdict, sure.level) == (verdict, None) and words in sure.summary[0]


@pytest.mark.parametrize("review", ["ask: Which?", "prompt: {text: Think hard}"])
def test_a_doubtful_row_is_judged_on_the_steps_own_output(cli, write, tmp_path, review):
    """Two rows in three get the same vote thrice. Of the others, half have a wrong majority."""
    samples = Counter()

    def vote(asked):
        number = int(found[1]) if (found := re.search(r"ticket (\d+)", asked.text)) else 1
        samples[number] += 1
        return {"kind": "bad" if number % 3 == 0 and samples[number] % 3 < 1 + number % 2 else "good"}

    write("flow.yaml", FLOW.replace("REVIEW", review))
    write("rows.csv", "text,label\n" + "".join(f"ticket {n},good\n" for n in range(60)))
    write("flow.eval.yaml", "data: rows.csv\nsure: 95%")
    with Provider(vote) as provider:
        ran = cli(
            "eval",
            "flow.yaml",
            "--model",
            "openai/gpt-4o",
            "--api-base",
            provider.url,
            "--json",
            "--report",
            "r.html",
        )
        sure = json.loads(ran.stdout)["trials"][0]["sure"]
        assert [(one["kept"]["count"], one["accuracy"]["count"]) for one in sure["curve"]] == [
            (40, 40),
            (60, 50),
        ]
        if review.startswith("ask"):
            assert json.loads(ran.stdout)["trials"][0]["fields"]["label"]["count"] == 50
        assert (sure["verdict"], sure["level"]) == ("reached", 1.0) and ran.returncode == 0
        lenient = surestep.load(tmp_path / "flow.yaml").evaluate(
            sure={"sort": 0.6},
            model="openai/gpt-4o",
            api_base=provider.url,
            store=tmp_path / ".surestep/runs.db",
        )
    assert lenient.trials[0].sure.level == 0.666
    assert cli("runs", "--trials", "--status", "waiting", "--json").stdout.strip() == "[]"


def test_a_model_that_gives_no_confidence_is_refused_before_any_call(write):
    text = FLOW.replace("REVIEW", "ask: Which?").replace("    votes: 3\n", "").replace("confidence", "0.5")
    workflow, rows = surestep.load(write("flow.yaml", text)), [{"text": "a", "label": "good"}]
    with Provider() as provider, pytest.raises(UsageError, match="votes"):
        workflow.evaluate(rows, sure="95%", model=ANTHROPIC, api_base=provider.url, api_key="test-key")
    assert not provider.requests
