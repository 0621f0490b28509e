"""Which rows a model is shown, and in what form."""

import json
from base64 import b64decode

import pytest

import surestep
from support.play import play
from support.shots import BILLING, ROWS, TEAM, classifier, picked
from surestep.testing import ScriptedModel, tool_call

ASKED = {"text": "Where is my parcel?"}


@pytest.fixture(autouse=True)
def rows(write):
    return write("rows.csv", ROWS)


def shots_of(played, request=0):
    return played.texts(request)[1:-1]


def test_the_nearest_row_comes_last(flow):
    played = play(flow(classifier()), [BILLING], ASKED)
    reply = '{"team": "shipping"}'
    assert shots_of(played) == ["The parcel never came.", reply, "Where is my parcel now?", reply]
    nearest, second = played.of("shots_picked")[0].shots
    assert (nearest.row, nearest.text, nearest.output) == (3, "Where is my parcel now?", {"team": "shipping"})
    assert 1 >= nearest.similarity > second.similarity > 0


def test_the_events_json_has_no_content_of_a_row(flow):
    (event,) = play(flow(classifier()), [BILLING], ASKED).of("shots_picked")
    assert [set(shot) for shot in event.model_dump(mode="json")["shots"]] == [{"row", "similarity"}] * 2


def test_without_by_the_first_rows_keep_their_order(flow):
    played = play(flow(classifier("count: 2")), [BILLING], ASKED)
    assert shots_of(played)[::2] == ["The parcel never came.", "I was charged twice."]


@pytest.mark.parametrize(
    ("asked", "row"),
    [
        ("CAFE ferme", 2),
        ("cafe\u0301", 2),
        ("我的包裹在哪里", 3),
        ("ΚΑΛΗΜΕΡΑ", 4),
        ("strasse", 5),
        ("nothing alike", 1),
        ("", 1),
        ("twin", 6),
        ('" OR * NEAR(', 1),
    ],
)
def test_words_are_compared_in_any_script(flow, write, asked, row):
    texts = ["?!", "Le café est fermé", "包裹还没有到", "καλημέρα", "Straße", "twin", "twin"]
    write("rows.csv", "\n".join(["text,team", *(f"{text},other" for text in texts)]))
    assert picked(play(flow(classifier("count: 1, by: input.text")), [BILLING], {"text": asked})) == [[row]]


def test_a_rows_text_is_no_template_and_no_number(flow, write):
    write("rows.csv", "text,team\n{{ 6 * 7 }},other\n007,other")
    assert shots_of(play(flow(classifier("count: 5")), [BILLING], ASKED))[::2] == ["{{ 6 * 7 }}", "007"]


@pytest.mark.parametrize("content", ["", "text,team\n"])
def test_a_file_may_start_empty_and_grow(flow, write, content):
    write("rows.csv", content)
    workflow = flow(classifier())
    assert picked(play(workflow, [BILLING], ASKED)) == [[]]
    write("rows.csv", ROWS)
    assert picked(play(workflow, [BILLING], ASKED)) == [[3, 1]]


def test_count_and_file_may_be_vars(flow, write):
    write("other.jsonl", '{"input": {"text": "a"}, "expect": {"team": "other", "queue": 3}}')
    top = "vars: {count: 1, file: rows.csv}"
    workflow = flow(classifier("count: vars.count", '"{{ vars.file }}"', top=top))
    assert picked(play(workflow, [BILLING], ASKED, vars={"count": 3})) == [[1, 2, 3]]
    assert shots_of(play(workflow, [BILLING], ASKED, vars={"count": 0})) == []
    assert shots_of(play(workflow, [BILLING], ASKED, vars={"file": "other.jsonl"})) == [
        "a",
        '{"team": "other"}',
    ]


def test_labels_are_typed_and_in_the_schemas_order(flow, write):
    write("rows.csv", 'n,tags,text,note\n1,"[""a""]",x,\n2,a; b,y,hm\n3,[],z,')
    output = """{type: object, required: [note, tags, n], properties: {note: {type: [string, "null"]},
      tags: {type: array, items: {enum: [a, b]}}, n: {type: integer}}}"""
    played = play(flow(classifier("count: 3", output=output)), ["{}"] * 2, ASKED)
    assert shots_of(played)[1::2] == [
        '{"note": null, "tags": ["a"], "n": 1}',
        '{"note": "hm", "tags": ["a", "b"], "n": 2}',
        '{"note": null, "tags": [], "n": 3}',
    ]


def test_a_text_step_shows_plain_replies(flow, write):
    write("rows.csv", "text,expect\nHello,Bonjour")
    played = play(flow(classifier(output=None)), ["Où?"], ASKED)
    assert played.texts() == ["Hello", "Bonjour", ASKED["text"]]


def test_in_tool_mode_a_shot_is_an_answered_call(flow):
    workflow = flow(classifier(more="mode: tool"))
    reply = tool_call("final_response", structured=BILLING)
    messages = play(workflow, [reply], ASKED, surestep.Capabilities(tools=True)).model.requests[0].messages
    assert [message.role for message in messages[1:]] == ["user", "assistant", "tool"] * 2 + ["user"]
    (call,) = messages[2].tool_calls
    assert (call.name, json.loads(call.arguments)) == ("final_response", {"structured": {"team": "shipping"}})
    assert messages[3].answers == call != messages[6].answers


@pytest.mark.parametrize(
    ("dialect", "shown"),
    [("full", '{"answer": "Hi!", "structured": "other"}'), (None, 'Hi!\n\n```json\n"other"\n```')],
)
def test_a_shot_that_is_copied_is_a_valid_reply(flow, write, dialect, shown):
    write("rows.csv", "text,output,answer\nHello,other,Hi!")
    workflow = flow(classifier(output="{enum: [other, billing]}", more="answer: true"))
    played = play(workflow, [shown], ASKED, surestep.Capabilities(dialect=dialect))
    assert shots_of(played) == ["Hello", shown]
    assert (played.result.structured, played.result.raw_answer) == ("other", "Hi!")


def test_where_finishing_is_a_written_call_a_shot_is_one_too(flow):
    tools = "tools: {look: {description: Looks., input: {type: object}}}"
    shown = '{"tool": "final_response", "arguments": {"structured": {"team": "shipping"}}}'
    can = surestep.Capabilities(dialect="full")
    played = play(
        flow(classifier(more="tools: [look]", top=tools)), [shown], ASKED, can, tools={"look": lambda: 1}
    )
    assert (shots_of(played)[1], played.result.structured) == (shown, {"team": "shipping"})


def test_each_row_brings_its_own_attachment(flow, write, tmp_path):
    for name in ("row", "asked", "guide"):
        (tmp_path / f"{name}.pdf").write_bytes(b"%PDF-1.4 " + name.encode())
    write("rows.csv", "text,team\nrow,other")
    workflow = flow(classifier(more='attach: [guide.pdf, "{{ input.text }}.pdf"]', top="files: [.]"))
    _, shot, _, prompt = play(workflow, [BILLING], {"text": "asked"}).model.requests[0].messages
    assert [b64decode(one.source.partition(",")[2]) for one in shot.attachments] == [b"%PDF-1.4 row"]
    assert len(prompt.attachments) == 2


def test_only_rows_among_the_choices_are_shown(flow):
    workflow = flow(classifier(more="""choices: {team: "['billing', 'other']"}"""))
    assert picked(play(workflow, [BILLING], ASKED)) == [[2, 4]]


def test_rows_give_items_state_and_earlier_outputs(flow, write):
    write(
        "rows.csv", "item,state.tone,steps.first.output.n,team\nparcel,calm,1,shipping\nbill,rude,2,billing"
    )
    workflow = flow(f"""
        steps:
          first: {{set: {{n: 5}}, output: COUNT, routes: [{{goto: classify, with: {{tone: glad}}}}]}}
          classify:
            each: "['my bill', 'my parcel']"
            prompt: {{text: "{{{{ state.tone }}}} {{{{ steps.first.output.n + 1 }}}}"}}
            message: "{{{{ item }}}}"
            output: {TEAM}
            shots: {{from: rows.csv, count: 1, by: item}}
    """)
    played = play(workflow, [BILLING] * 2)
    assert sorted(shots_of(played, request)[0] for request in (0, 1)) == [
        "calm 2\n\nparcel",
        "rude 3\n\nbill",
    ]


def test_shots_are_not_remembered(flow):
    more = "memory: talk\n    routes: [goto: thank]\n  thank: {prompt: {text: Thanks}, memory: talk}"
    played = play(flow(classifier(more=more)), [BILLING, "Welcome"], ASKED)
    assert played.texts() == [ASKED["text"], '{"team": "billing"}', "Thanks"]


def test_a_stored_run_resumes_without_the_file(flow, rows, tmp_path):
    more = 'routes: [goto: confirm]\n  confirm: {ask: Right?, routes: [end: "{{ steps.classify.output }}"]}'
    store = tmp_path / "runs.db"
    workflow = flow(classifier(more=more))
    played = play(workflow, [BILLING], ASKED, store=store)
    rows.unlink()
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("runs.db*") if path.is_file())
    assert b"never came" in stored and b"charged twice" not in stored
    assert played.resume(answer="yes", store=store, model=played.model).structured == BILLING


def test_a_run_that_misses_its_file_goes_on_once_it_is_back(flow, write, rows, tmp_path):
    workflow, store = flow(classifier()), tmp_path / "runs.db"
    rows.unlink()
    played = play(workflow, [BILLING], ASKED, store=store)
    assert played.result.status == "failed" and "rows.csv` does not exist" in played.result.error
    write("rows.csv", ROWS)
    assert played.resume(store=store, model=played.model).structured == BILLING


def test_an_edit_costs_a_call_only_where_the_shots_change(flow, write, tmp_path):
    model, store = ScriptedModel([BILLING], repeat=True), tmp_path / "runs.db"
    workflow = flow(classifier("count: 1, by: input.text"))
    runs = [workflow.run({"text": text}, model=model, store=store) for text in ("parcel", "charged")]
    write("rows.csv", ROWS.replace("text,team\n", "text,team\ncharged,billing\n"))
    again = [workflow.rerun(run, model=model, store=store).usage for run in runs]
    assert [(usage.model_calls, usage.reused_calls) for usage in again] == [(0, 1), (1, 0)]


def test_a_workflow_from_text_has_only_the_rows_that_it_is_given(rows):
    given = surestep.loads(classifier(), files={"rows.csv": "text,team\nGiven,other"})
    assert shots_of(play(given, [BILLING], ASKED))[0] == "Given"
    with pytest.raises(surestep.WorkflowError, match="missing-file"):
        surestep.loads(classifier(file=rows))


def test_picking_by_words_writes_nothing_to_the_programs_log(flow, write, caplog):
    write("rows.csv", ROWS.replace("parcel", "crate"))  # Rows that no other test has had indexed.
    play(flow(classifier()), [BILLING], ASKED)
    assert caplog.records == []


def test_a_count_beyond_the_rows_shows_them_all(flow):
    assert picked(play(flow(classifier(f"count: {10**30}")), [BILLING], ASKED)) == [[1, 2, 3, 4]]
