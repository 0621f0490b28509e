# ruff: noqa: RUF001
"""Each kind of sloppiness, beside the near misses that have no single reading."""

import json

import pytest

from surestep.spec.schema import Schema
from surestep.structured.gate import gate
from surestep.structured.reader import read_reply

NO = "<rejected>"
STRING, INTEGER, NUMBER, BOOLEAN = ({"type": name} for name in ("string", "integer", "number", "boolean"))
KIND = {"enum": ["bug", "billing", "in progress", "n/a", "none"]}
WORDS, NUMBERS, KINDS = ({"type": "array", "items": items} for items in (STRING, INTEGER, KIND))
BOX = {"type": "object", "properties": {"id": STRING, "n": INTEGER, "kind": KIND}, "required": ["id"]}
A, B = '{"id": "a"}', '{"id": "b"}'


def outcome(reply, contents):
    schema = Schema.from_json(contents)
    reading = read_reply(reply, schema)
    verdict = reading if reading.problems else gate(reading.value, schema)
    return NO if verdict.problems else verdict.value


def in_every_setting(written):
    replies = (
        f'{{"id": "{written}"}}',
        f'Here: {{id: "{written}",}}',
        f'```json\n{{"id": "{written}"}}\n```',
    )
    return [outcome(reply, BOX) for reply in replies]


@pytest.mark.parametrize(
    "written",
    [
        *(r"2 \times 3", r"$\theta$", r"\begin{cases}", r"$a \neq b$", r"$x \to 0$", r"$\nu$", r"\text{kg}"),
        *(r"\\(\rho\\)", r"$\\alpha + \beta$", r"\boxed{4}", r"\bcat\b", r"$\tan x$", r"a \rightarrow b"),
        *(r"D:\temp", r"It is in C:\reports\final.txt now", r"C:\\Users\\ann\new", r".\tools", r"c:\bin"),
        *(r"src\tests\run.py", r"E:\nginx", r"See F:\trips\rome", r"%HOME%\tmp", r"C:\new folder"),
        *(r"C:\\Users\tom", r"%APPDATA%\npm", r"D:\\data\nancy\tax.pdf"),
        *(r"\alpha\nNext", r"\alpha and \\beta", r"C:\Users\tom", r"ring\a", r"\e[0m", r"\u12", r"a\*b"),
    ],
)
def test_a_backslash_that_may_be_either_is_rejected(written):
    assert in_every_setting(written) == [NO] * 3


@pytest.mark.parametrize(
    "written",
    [
        *(r"Plan B:\nrun it", r"Option C:\nnone of them", r"Q:\nwhy\nA:\nbecause", r"if c:\n\treturn"),
        *(r"a\tb\r\nc", r"one\nu two", r"$5\nor $6", r"end\fPage 2", r"C:\\new\\table", r"$\\theta$\nNext"),
        *(r"$ ls\nu.txt\n$ pwd", r"C:\\a\nC:\\b", r"C:\\a.txt\nnotes", r"C:\\Users\t12"),
        *(r"id\temp\test", r"cd C:\\dir\nrun.bat", r"x=$a\ne=$b", r"$$\nu = 1\n$$", r"a.txt\nb.txt"),
        *(r"\u0009imes", r"sides = 3\nangle = 60", r"Hi {{name}}， “you”： ｛x｝", r"steps:\n\nright now"),
    ],
)
def test_real_escapes_are_kept(written):
    assert in_every_setting(written) == [{"id": json.loads(f'"{written}"')}] * 3


@pytest.mark.parametrize(
    "written",
    [
        *(r"$\alpha$", r"\sqrt{2} \times \frac{1}{3}", r"\(x\)", r"$\vec{v} \to \infty$", r"\underline{a}"),
        *(r"C:\Users\Ann", r"D:\apps\videos", r"$\epsilon + \xi$", r"\[ \sum \theta \]"),
    ],
)
def test_backslashes_that_can_only_be_themselves_are_kept(written):
    assert in_every_setting(written) == [{"id": written}] * 3


@pytest.mark.parametrize(
    "reply",
    [
        f"<|start|>assistant<|channel|>final<|message|>{A}<|return|>",
        f"<|channel|>final <|constrain|>JSON<|message|>{A}",
        f"Maybe {B}.<|end|><|start|>assistant<|channel|>final<|message|>{A}",
        f"<|channel|>commentary<|message|>{B}<|end|><|start|>assistant<|channel|>final json<|message|>{A}",
        f'analysisTry {{"id": "b.assistantfinal{A}',
        f"We could say {B}.assistantfinal{A}",
        f"analysis: it is {A}",
        f"thought\n{B}?<channel|>{A}",
        f"thought\n{A}",
        f"thought\n```json\n{A}\n```",
        *("｛“id”：“a”｝", '结果：\n```json\n｛"id"："a"，｝\n```', "｛＂id＂：＂a＂｝", f"见［1］，{A}。"),
        *("{”id”: ”a“}", "{„id“: „a“}", '{"id": "a”}', '{“id": “a"}', '{"id”: "a"}', "{’id’: ’a’}"),
        *(f"{{{A}}}", f"Sure:\n```json\n{{{A}}}\n```", f"{A}<|im_end|>", f"[bug] in the title\n{A}"),
        *(f"{A}\nSources:\n[1, 2]", f"{A}\nBy id I meant the label.", f"{A}\nOops, I meant {A}"),
        f"{A}\nI did not need a `<tool_call>`. Sorry for the wait.",
    ],
)
def test_one_reading_is_found(reply):
    assert outcome(reply, BOX) == {"id": "a"}


@pytest.mark.parametrize(
    "reply",
    [
        f"analysisIt may be {A}",
        f"analysis We need to give {A} maybe",
        f"<|tool_call_begin|>functions.find:0<|tool_call_argument_begin|>{A}<|tool_call_end|>",
        f"analysisLook it up.assistantcommentary to=functions.find json{A}",
        f"<|channel|>commentary to=functions.find <|constrain|>json<|message|>{A}<|call|>",
        f"<|start|>assistant to=functions.find<|channel|>commentary<|message|>{A}",
        f"Perhaps {A}.assistantfinalI can't tell.",
        f"thought\n{A} is a guess. I can't tell.",
        f"Perhaps {A}<channel|>I can't tell.",
        *(
            f"[TOOL_CALLS]find[ARGS]{A}",
            f"<function=find>{A}</function>",
            f"```\n<tool_call>{A}</tool_call>\n```",
        ),
        *('｛"id"："a"', f'｛"best"：{A}，"other"：', f"{A}，", '{"id": "say “a”}', "{“id”: “a “b”}"),
        *(
            f"{{{A}",
            f"{{{A}{B}}}",
            f'{{{A}, "n": 1}}',
            f"{{{{{A}}}}}",
            '{"id": bug}',
            '{"id": "a", "kind": bugs}',
        ),
        *(f'{A}\nNo, take this:\n["b"]', f"{A}\nSorry, I meant b.", f'{A} Actually {{"key": "b"}} fits.'),
    ],
)
def test_no_single_reading_is_rejected(reply):
    assert outcome(reply, BOX) == NO


BUG = {"id": "a", "n": 3, "kind": "bug"}


@pytest.mark.parametrize(
    "words",
    [
        *("Wait, no, it should be billing.", "Actually, it is billing.", "Sorry I meant billing"),
        *("On second thought, billing.", 'I mean "b"', "No wait, b.", "Let me correct that: b"),
        *('Sorry, that should be "b".', "Make that b.", "Actually: 4", "Hmm, the kind is in progress."),
    ],
)
def test_a_value_corrected_in_words_is_rejected(words):
    assert outcome(f"{json.dumps(BUG)}\n{words}", BOX) == NO


@pytest.mark.parametrize(
    "words",
    [
        *("Actually, it is bug.", "Actually, it is simple.", "No billing is involved.", "Wait 5 minutes."),
        *("Correction of the invoice is not needed.", "Make that change soon.", "No wait is needed."),
        *("It is not actually billing.", "Sorry, billing could not help you."),
    ],
)
def test_words_that_correct_nothing_leave_the_value(words):
    assert outcome(f"{json.dumps(BUG)}\n{words}", BOX) == BUG


@pytest.mark.parametrize(
    ("schema", "reply", "expected"),
    [
        *((KIND, reply, "bug") for reply in ("Bug.", "**Answer:** bug", "Final answer: **bug**.", '"bug".')),
        *((KIND, reply, "bug") for reply in ("bug</s>", "bug.<end_of_turn>\n<eos>", "The answer is bug.")),
        *((KIND, reply, "bug") for reply in ("Category: `bug`", "bug。", "analysisHm.assistantfinalbug")),
        *((KIND, reply, NO) for reply in ("bug?", "bug...", "Not: bug", "Ruled out:\nbug", "bug<b>")),
        *(
            (KIND, reply, NO)
            for reply in ("Answer: not bug", "Wrong answer: bug", "bug<eos>billing", "<eos>")
        ),
        (KIND, "Answer: bug\nAnswer: billing", NO),
        ({"enum": ["etc.", "etc"]}, "etc.", "etc."),
        ({"enum": ["1", "2"]}, "2", "2"),
        *((BOOLEAN, reply, False) for reply in ("false.", "Answer: False", "FALSE<|eot_id|>")),
        *((BOOLEAN, reply, NO) for reply in ("Not true.", "Yes.", "True. False.")),
        *((INTEGER, reply, 42) for reply in ("42.", "Answer: 42", "42<eos>")),
        *((INTEGER, reply, NO) for reply in ("42!", "At most: 42", "42..", "```\n41\n```\nI meant 42")),
        (STRING, "Answer: fine", NO),
        (KINDS, "[Bug, in progress, n/a]", ["bug", "in progress", "n/a"]),
        (KINDS, "[bug billing]", NO),
        (KINDS, "I can't tell, see [bug](https://example.com).", NO),
        (BOX, '{id: "a", kind: none // so far\n}', {"id": "a", "kind": "none"}),
        ({"items": {"enum": ["none", None]}}, "[none]", NO),
        ({"type": "object"}, '{{"a": {{"b": {"c": 1}}}}}', {"a": {"b": {"c": 1}}}),
        (NUMBERS, "［1，2，30］", [1, 2, 30]),
        (NUMBERS, "[1，200]", NO),
        (WORDS, '["a"] or {"tags": ["b"]}', NO),
        (WORDS, '["a"]\n\n{"best": "b"}', NO),
        (WORDS, '["a"]\nI used the filter {"new": true} for it.', ["a"]),
    ],
)
def test_scalars_words_and_lists(schema, reply, expected):
    assert json.dumps(outcome(reply, schema)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("schema", "written", "expected"),
    [
        *((INTEGER, text, NO) for text in ("1e-400", "100.00000000000000001", "0.99999999999999999999")),
        (INTEGER, "9007199254740993.0", 9007199254740993),
        *((INTEGER, text, NO) for text in ('"5.00000000000000000001"', "9007199254740993.5", '"-1e-400"')),
        (INTEGER, "100.00000000000000000", 100),
        (INTEGER, "0e-99999999999999999999", 0),
        (NUMBER, "3.14159265358979323846", 3.141592653589793),
        ({**NUMBER, "maximum": 0.5}, "0.50000000000000000001", NO),
        ({**NUMBER, "maximum": 0.5}, "0.49999999999999999999", 0.5),
        ({**NUMBER, "minimum": 0}, "-1e-400", NO),
    ],
)
def test_rounding_never_makes_a_number_valid(schema, written, expected):
    assert json.dumps(outcome(written, schema)) == json.dumps(expected)
    assert outcome(f"[{written}]", {"items": schema}) == (NO if expected == NO else [expected])


@pytest.mark.parametrize(
    ("reply", "contents", "value"),
    [
        (f"<mm:think>{A}</mm:think>No idea.", BOX, NO),
        (f"Or {B}?</mm:think>{A}", BOX, {"id": "a"}),
        (f"<unused94>thought\n{B}<unused95>{A}", BOX, {"id": "a"}),
        (f"analysis\nPerhaps {A}", BOX, NO),
        (f"analysis\n{A}", BOX, {"id": "a"}),
        (f"<tool_use>{A}</tool_use>", BOX, NO),
        (f"```tool_code\n{A}\n```", BOX, NO),
        (f"<|tool_call>call:look{A}<tool_call|>", BOX, NO),
        (f"{A}\nPlease disregard the above.", BOX, NO),
        (f"{A}\nEdit: b", BOX, NO),
        (f"{A}\nEdit it as you like.", BOX, {"id": "a"}),
        ('["oak"]\nOr rather: ash, elm', WORDS, NO),
        (r'{"id": "HKLM\test\run"}', BOX, NO),
        (r'{"id": "\\\\server\reports\new"}', BOX, NO),
        (r'{"id": "one\rtwo"}', BOX, {"id": "one\rtwo"}),
        ('["oak"、"ash、elm"]', WORDS, ["oak", "ash、elm"]),
        ("[1、200]", NUMBERS, NO),
        (r"$\boxed{42}$", INTEGER, 42),
        (r"\boxed{bug}", KIND, "bug"),
        (r"Not \boxed{bug}", KIND, NO),
        ("### Answer\nbug<|user|>", KIND, "bug"),
        ("### Ruled out\nbug", KIND, NO),
    ],
)
def test_the_marks_and_words_of_further_models(reply, contents, value):
    assert outcome(reply, contents) == value
