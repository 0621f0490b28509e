"""What the nearest rows say of each label: in `narrow`, and in `confidence`."""

import json

import pytest

import surestep
from support.play import play
from support.provider import Provider
from support.shots import BILLING, classifier, picked
from surestep.hosts.memory import continuation_of
from surestep.spec.labels import label_fields
from surestep.spec.schema import Schema
from surestep.structured.confidence import confidence_of
from surestep.structured.support import agreement
from surestep.testing import ScriptedModel

ROWS = """
text,team
The parcel never came.,shipping
Where is the parcel now?,shipping
My parcel is late.,shipping
I was charged twice.,billing
I was charged for nothing.,billing
Hello there,other
"""
CLEAR, MIXED, UNLIKE = ({"text": text} for text in ("Where is my parcel?", "parcel charged", "Bonjour"))
SHIPPING = {"team": "shipping"}
NARROW = "by: input.text, narrow: 0.5"


@pytest.fixture(autouse=True)
def rows(write):
    return write("rows.csv", ROWS)


def test_no_model_is_asked_where_one_output_is_left(flow):
    played = play(flow(classifier(NARROW, more="routes: [end: '{{ output }}']")), [], CLEAR)
    assert (played.result.structured, played.result.usage.model_calls) == (SHIPPING, 0)
    assert played.of("shots_picked")[0].shortlists == {"team": ["shipping"]}


def test_the_model_chooses_among_the_likely_labels_and_sees_only_their_rows(flow):
    played = play(flow(classifier(NARROW)), [{"team": "other"}, BILLING], MIXED)
    assert played.result.structured == BILLING and len(played.of("structured_repair_attempt")) == 1
    assert sorted(picked(played)[0]) == [1, 2, 3, 4, 5]
    assert "other" not in played.texts(0)[-1] and "billing" in played.texts(0)[-1]


def test_a_fallback_is_held_to_the_same_labels_and_sees_the_same_rows(flow):
    first = ScriptedModel([surestep.ModelError("Down.")])
    spare = ScriptedModel([{"team": "other"}, BILLING])
    more = "model: first\n    fallback: [spare]\n    retry: {attempts: 0}"
    result = flow(classifier(NARROW, more=more)).run(MIXED, models={"first": first, "spare": spare})
    assert (result.structured, len(spare.requests)) == (BILLING, 2)
    assert spare.requests[0].messages == first.requests[0].messages


@pytest.mark.parametrize("is_heard", [False, True])
def test_a_row_that_no_model_sees_need_not_render(flow, is_heard):
    text = classifier(NARROW, more="each: '[1, 2]'").replace("text }}", "text }} {{ 1 / (index - 1) }}")
    result = flow(text).run(CLEAR, model=ScriptedModel([]), on_event=(lambda _: None) if is_heard else None)
    assert result.structured == [SHIPPING] * 2


@pytest.mark.parametrize(("end", "is_weighed"), [("output", False), ("confidence", True)])
def test_rows_are_weighed_only_for_a_step_that_has_a_use_for_it(flow, end, is_weighed):
    workflow = flow(classifier("by: input.text", more=f"routes: [end: '{{{{ {end} }}}}']"))
    result = play(workflow, [SHIPPING], CLEAR, can=surestep.Capabilities(logprobs=True)).result
    pick = continuation_of(result).home.journal.entries["classify.0:shots.0"]
    assert ("support" in pick.outcome.value) == is_weighed


def test_a_text_like_none_of_the_rows_leaves_every_label_open(flow):
    played = play(flow(classifier(NARROW)), [{"team": "other"}], UNLIKE)
    assert played.result.structured == {"team": "other"} and not played.of("shots_picked")[0].shortlists


def test_a_text_that_shares_a_word_by_chance_is_left_to_the_model(flow):
    played = play(flow(classifier(NARROW)), [BILLING], {"text": "Refund my annual fee before Friday, please"})
    assert played.result.structured == BILLING and not played.of("shots_picked")[0].shortlists


def test_without_narrow_the_model_may_overrule_the_rows(flow):
    assert play(flow(classifier("by: input.text")), [BILLING], CLEAR).result.structured == BILLING


def test_a_rule_that_refuses_the_rows_answer_frees_the_model(flow):
    rule = "rules: [{check: output.team != 'shipping', message: Not today.}]"
    assert play(flow(classifier(NARROW, more=rule)), [BILLING], CLEAR).result.structured == BILLING


def test_a_field_that_is_no_label_still_needs_the_model(flow):
    output = "{type: object, properties: {team: {enum: [billing, shipping, other]}, why: {type: string}}}"
    reply = SHIPPING | {"why": "A parcel."}
    assert play(flow(classifier(NARROW, output=output)), [reply], CLEAR).result.structured == reply


@pytest.mark.parametrize(
    ("text", "replies", "tags"),
    [
        ("late parcel", [], ["late"]),
        ("hello", [], []),
        ("parcel", [["money"], []], []),
        ("bonjour", [["money"]], ["money"]),
    ],
    ids=["clear", "clearly empty", "in doubt", "like no row"],
)
def test_a_model_is_asked_about_a_list_only_where_an_item_is_in_doubt(flow, write, text, replies, tags):
    rows = {"late parcel": ["late"], "charged": ["money"], "hello": []}
    write("rows.json", json.dumps([{"text": text, "tags": tags} for text, tags in rows.items()]))
    output = "{type: object, properties: {tags: {type: array, items: {enum: [late, money]}}}}"
    workflow = flow(classifier(NARROW, "rows.json", output))
    played = play(workflow, [{"tags": reply} for reply in replies], {"text": text})
    assert (played.result.structured, len(played.model.requests)) == ({"tags": tags}, len(replies))


def test_narrow_works_within_choices(flow):
    workflow = flow(classifier(NARROW, more="choices: {team: \"['billing', 'other']\"}"))
    assert play(workflow, [], MIXED).result.structured == BILLING


def test_a_stored_run_keeps_its_shortlist_when_the_rows_change(flow, write, tmp_path):
    more = "routes: [goto: review]\n  review: {ask: Fine?, routes: [end: '{{ steps.classify.output }}']}"
    played = play(flow(classifier(NARROW, more=more)), [], CLEAR, store=tmp_path / "runs.db")
    write("rows.csv", "text,team\nWhere is my parcel?,billing")
    assert played.resume(answer="yes").structured == SHIPPING


def test_eval_scores_the_nearest_row_even_where_it_is_not_shown(flow, write):
    words = ["one", "two", "three", "four"]
    lines = ["alpha beta gamma delta,other", *(f"{word} {word}x,billing" for word in words)]
    write("rows.csv", "\n".join(["text,team", *lines, *(f"{w}y {w}z,shipping" for w in words)]))
    row = {"text": "alpha beta one two three four", "team": "billing"}
    model = ScriptedModel([])
    (trial,) = flow(classifier("by: input.text, narrow: 0.9")).evaluate([row], model=model).trials
    assert (trial.fields["team"].count, trial.nearest_row[0].accuracy.count) == (1, 0)


@pytest.mark.parametrize(
    ("shots", "output", "said"),
    [
        ("narrow: 0.5", {}, "Add one, such as `by: input.text`"),
        (NARROW, {"output": "{type: object, properties: {team: {type: string}}}"}, "an enum"),
        ("by: input.text, narrow: 2", {}, "a number from 0 to 1"),
    ],
)
def test_narrow_is_checked(flow, shots, output, said):
    with pytest.raises(surestep.WorkflowError, match=said):
        flow(classifier(shots, **output))


def test_labels_are_the_fields_whose_values_are_listed():
    listed = {"enum": ["a", "b"]}
    fields = {
        "one": listed,
        "flag": {"type": "boolean"},
        "maybe": {"anyOf": [listed, {"type": "null"}]},
        "many": {"type": "array", "items": listed},
        "text": {"type": "string"},
        "texts": {"type": "array", "items": {"type": "string"}},
        "anything": {},
    }
    schema = Schema.compose({"type": "object", "properties": fields})
    assert label_fields(schema) == ("one", "flag", "maybe", "many")
    assert label_fields(Schema.compose(listed)) == ("",)


def test_the_rows_take_away_half_of_a_probability_at_most():
    support = {"team": [["shipping", 1.0]]}
    scores = [confidence_of(value, [value], 1, 0.8, support) for value in (SHIPPING, BILLING)]
    assert scores == pytest.approx([0.8, 0.4], abs=0.001)
    assert confidence_of(BILLING, [BILLING], 1, 0.8, {}) == 0.8


def test_a_list_is_doubted_for_a_label_too_many_or_too_few():
    support = {"tags": [["late", 0.9], ["money", 0.8], ["rude", 0.02]]}
    short, right, long = (agreement({"tags": ["late", "money", "rude"][:n]}, support) for n in (1, 2, 3))
    assert max(short, long) < 0.1 and right > 0.9


def test_rows_that_agree_give_more_confidence_than_rows_that_differ(flow):
    workflow = flow(
        classifier("by: input.text, narrow: 1", more="votes: 1\n    routes: [end: '{{ confidence }}']")
    )
    clear, mixed = (play(workflow, [], asked).result.structured for asked in (CLEAR, MIXED))
    assert 0.75 < mixed < clear <= 1


def test_a_recording_keeps_the_support_and_so_needs_no_reply(write, cli):
    write("flow.yaml", "version: 1\n" + classifier(NARROW))
    with Provider([]) as provider:
        flags = "--model", "openai/chat", "--api-base", provider.url, "--record", "flow.test.yaml"
        recorded = cli("run", "flow.yaml", "--set", f"text={CLEAR['text']}", *flags)
    assert "does not pass" not in recorded.stderr and "Recorded" in recorded.stderr, recorded.stderr
    write("rows.csv", "text,team\nWhere is my parcel?,billing")
    tested = cli("test", "flow.test.yaml")
    assert tested.returncode == 0, tested.stdout


def test_render_and_graph_tell_of_narrow(write, cli):
    write("flow.yaml", classifier(NARROW))
    said = cli("render", "flow.yaml", "classify", "--set", f"text={CLEAR['text']}").stderr
    assert "sends no request" in said and "`narrow`" in said
    assert "narrow 0.5" in cli("graph", "flow.yaml").stdout
