"""What `validate` says of a step's shots."""

import pytest

import surestep
from support.shots import ROWS, classifier


def findings(write, rows, text=None, name="rows.csv"):
    write(name, rows)
    found = surestep.validate(write("flow.yaml", text or classifier(file=name)))
    return [(each.file.rpartition("/")[2], each.line, each.code, each.message) for each in found]


def test_each_bad_row_is_found_at_its_line(write):
    rows = '{"text": "a", "team": "sales"}\n\n{"text": "b", "team": "other"}\n'
    rows += '{"text": null, "team": "other"}\n{"text": '
    found = findings(write, rows, name="rows.jsonl")
    assert [each[:3] for each in found] == [("rows.jsonl", line, "bad-shot") for line in (1, 4, 5)]
    assert "sales" in found[0][3] and "text" in found[1][3] and "not JSON" in found[2][3]


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("message,team\nhi,other", "has no column `text`"),
        ("message,team\n", "has no column `text`"),
        ("text,label\nhi,other", "each field of the step's output: `team`"),
        ("text,label\n", "each field of the step's output: `team`"),
        ("text,team,Team\nhi,other,other", "two columns"),
    ],
)
def test_a_fault_of_the_columns_is_told_once(write, rows, words):
    ((file, _, code, message),) = findings(write, rows)
    assert (file, code) == ("flow.yaml", "bad-shot") and words in message


def test_a_label_needs_every_required_field(write):
    output = "{type: object, properties: {why: {}, team: {}}, required: [why, team]}"
    found = findings(write, ROWS, classifier(output=output))
    assert len(found) == 4 and "why" in found[0][3] and "every required field" in found[0][3]


def test_rows_without_a_label_are_warned_of(write):
    ((_, line, code, message),) = findings(write, "text,team\na,other\nb,\nc,")
    assert (line, code) == (3, "partial-shots") and "1 more" in message


def test_a_row_may_lack_what_has_a_default_or_is_not_read(write):
    text = classifier().replace("{{ input.text }}", "{{ input.tone }} {{ input.text }}")
    text = text.replace(
        "string}}, required: [text]", "string}, id: {}, tone: {default: calm}}, required: [text, id]"
    )
    assert findings(write, ROWS, text) == []


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        (classifier(file="row.csv"), "missing-file", "Did you mean `rows.csv`"),
        (classifier(file='"{{ input.text }}"'), "unknown-name", "fixed before the run"),
        (classifier("by: inpt.text"), "unknown-name", "Did you mean `input`"),
        (classifier("by: input.txt"), "unknown-field", "Did you mean `text`"),
        (classifier("count: -1"), "format", "0 or more"),
        (classifier("embed: local/a/b"), "format", "nearest to `by`"),
        (classifier('by: input.text, embed: "{{ input.text }}"'), "unknown-name", "embedded once"),
        (classifier(more="chat: true"), "format", "does not combine with `chat`"),
        (classifier().replace("{{ input.text }}", "Which team?"), "bad-shot", "reads nothing of a row"),
    ],
)
def test_a_wrong_key_has_one_finding(write, text, code, words):
    ((file, _, found, message),) = findings(write, ROWS, text)
    assert (file, found) == ("flow.yaml", code) and words in message


@pytest.mark.parametrize("header", ["input,text,team", "text,input,team"])
def test_a_column_may_hold_a_part_of_another(write, header):
    assert not [each for each in findings(write, f"{header}\n") if "has no column" in each[3]]


def test_rows_may_give_the_input_in_different_forms(write):
    rows = '{"input": {"text": "a"}, "team": "other"}\n{"text": "b", "team": "other"}\n'
    assert findings(write, rows, name="rows.jsonl") == []
