"""Shots in an evaluation and in a batch."""

import json

from support.provider import Provider
from support.shots import BILLING, ROWS, TEAM, classifier
from surestep.testing import ScriptedModel


def test_no_row_sees_its_twin(flow, write):
    write("rows.csv", ROWS + "THE  parcel never came. ,shipping\n")
    model = ScriptedModel([BILLING], repeat=True)
    flow(classifier("count: 9, by: input.text")).evaluate([{"text": "the parcel never came."}], model=model)
    shown = [message.text for message in model.requests[0].messages[1:-1:2]]
    assert sorted(shown) == ["Hello there", "I was charged twice.", "Where is my parcel now?"]


def test_rows_that_share_only_a_short_by_are_no_twins(flow, write):
    write("rows.csv", "text,team\nred parcel,shipping\nred invoice,billing\n")
    model = ScriptedModel([BILLING], repeat=True)
    flow(classifier('by: "input.text[:3]"')).evaluate([{"text": "red invoice"}], model=model)
    assert [message.text for message in model.requests[0].messages[1:-1:2]] == ["red parcel"]


def test_the_nearest_row_alone_is_scored_beside_the_model(write, cli):
    write("rows.csv", ROWS)
    write("flow.yaml", classifier())
    with Provider(lambda request: BILLING) as provider:
        command = "eval", "flow.yaml", "rows.csv", "--model", "openai/test", "--api-base", provider.url
        text, (trial,) = cli(*command).stdout, json.loads(cli(*command, "--json").stdout)["trials"]
    assert "50.0%" in next(line for line in text.splitlines() if "The nearest row alone" in line)
    (nearest,) = trial["nearest_row"]
    assert (nearest["step"], nearest["field"], nearest["accuracy"]["count"]) == ("classify", "team", 2)
    assert trial["fields"]["team"]["count"] == 1


def test_a_batch_notices_the_file_and_asks_only_where_the_shots_differ(write, cli):
    write("rows.csv", ROWS)
    write("inputs.csv", "text\nparcel\ncharged")
    write("flow.yaml", classifier("count: 1, by: input.text"))
    with Provider(lambda request: BILLING) as provider:
        flags = "--out", "out.jsonl", "--model", "openai/test", "--api-base", provider.url
        assert cli("batch", "flow.yaml", "inputs.csv", *flags).returncode == 0
        write("rows.csv", ROWS + "charged,other\n")
        again = cli("batch", "flow.yaml", "inputs.csv", *flags)
    assert len(provider.requests) == 3, again.stderr
    assert '"other"}' in provider.requests[-1].text


SUMMARISED = f"""
input: {{type: object, required: [text], properties: {{text: {{type: string}}, tone: {{default: calm}}}}}}
steps:
  gist: {{prompt: {{text: "{{{{ input.text }}}}"}}, routes: [goto: classify]}}
  classify:
    prompt: {{text: "{{{{ steps.gist.text }}}}"}}
    output: {TEAM}
    shots: {{from: rows.csv, by: steps.gist.text}}
"""


def test_a_row_with_the_same_input_is_a_twin_whatever_an_earlier_step_made_of_it(flow, write):
    write("rows.csv", "text,steps.gist.text,team\nNo parcel.,A late parcel,shipping\nHi,A greeting,other\n")
    model = ScriptedModel(["A parcel is late", BILLING])
    flow(SUMMARISED).evaluate([{"text": "no parcel.", "team": "shipping"}], model=model)
    assert [message.text for message in model.requests[1].messages[1:-1:2]] == ["A greeting"]


def test_a_sub_workflow_shows_no_twin_though_its_caller_rewords_the_input(flow, write):
    write("rows.csv", ROWS)
    write("inner.yaml", "version: 1\n" + classifier("by: input.text"))
    model = ScriptedModel([BILLING])
    outer = flow(
        """
        input: {type: object, properties: {text: {type: string}}, required: [text]}
        steps: {sort: {workflow: inner.yaml, args: {text: "Subject: {{ input.text }}"}}}
        """
    )
    outer.evaluate([{"text": "Hello there", "team": "other"}], model=model)
    shown = [message.text for message in model.requests[0].messages[1:-1:2]]
    assert len(shown) == 3 and "Hello there" not in shown


def test_an_evaluation_leaves_no_question_open_and_says_how_waiting_is_scored(write, cli):
    write("rows.csv", ROWS)
    routes = "votes: 2\n    routes: [{when: confidence <= 1, goto: review}, end: '{{ output }}']"
    write("flow.yaml", classifier(more=routes) + f"  review: {{ask: 'Which?', output: {TEAM}}}")
    with Provider(lambda request: BILLING) as provider:
        ran = cli("eval", "flow.yaml", "rows.csv", "--model", "openai/test", "--api-base", provider.url)
    assert "4 of 4 rows wait for a person, and are scored by `classify`" in " ".join(
        (ran.stdout + ran.stderr).split()
    )
    assert [run["status"] for run in json.loads(cli("runs", "--trials", "--json").stdout)] == [
        "cancelled"
    ] * 4
