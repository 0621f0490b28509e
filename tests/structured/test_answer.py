import json
from random import Random

import pytest

from support.schemas import TEXTS
from surestep.spec.schema import Schema
from surestep.structured.answer import AnswerSplitter, ReasoningFilter, answer_text, without_reasoning
from surestep.structured.reader import read_reply

VALUE = '{"total": 42, "why": "a } and ``` and \\" inside"}'
CODE = "Run:\n```python\nprint({'a': [1]})\n```"
BRACES = "Use {name}, {color: red}, x[0], [1, 2], `{}` or [a link](b) when a < b ~ c."
ESCAPED = 'Grün 🌿 "q" \\ {"a": 1}\nnext'

REPLIES = [
    (f"It is 42.\n```json\n{VALUE}\n```", "It is 42."),
    (f"It is 42.\r\n\r\n```\r\n{VALUE}\r\n```\r\n", "It is 42."),
    (f"It is 42. ```json {VALUE}```", "It is 42."),
    (f"It is 42.\n```json\n{VALUE[:20]}", "It is 42."),
    ("It is 42.\n```js", "It is 42."),
    (f"It is `{VALUE}` now.", "It is now."),
    (f"Before.\n{VALUE}\nAfter.", "Before.\n\nAfter."),
    (f"```json\n{VALUE}\n```\nAfter.", "After."),
    (f"{VALUE}\n```", ""),
    ("Done {total: 42, 'why': 'it's }'} // no", "Done // no"),
    ("They are:\n[4, 8]\n", "They are:"),
    ('They are: ["a", "b"]', "They are:"),
    ("It is:\n```json\n42\n```", "It is:"),
    (f"\ufeff<think>{VALUE} no</think>\n\nIt is 42.\n{VALUE}", "It is 42."),
    ("<THINKING>never closed", ""),
    (f"{CODE}\n```json\n{VALUE}\n```", CODE),
    (f"{BRACES}\n{VALUE}", BRACES),
    (json.dumps({"answer": ESCAPED, "structured": {"answer": "no"}}), ESCAPED),
    (json.dumps({"structured": {"answer": "no"}, "answer": ESCAPED}, ensure_ascii=False), ESCAPED),
    ('```json\n{"answer": " Yes. ", "structured": 1}\n```\nHope that helps!', "Yes."),
    ("{answer: 'Yes.', structured: 1}", "Yes."),
    ('{"answer": "half \\ud83c pair"}', "half \ufffd pair"),
    ('{"answer": "cut he', "cut he"),
    ('{"answer": null, "structured": "no"}', ""),
    ('{"structured": 1}', ""),
    ('Sure.\n{"answer": "Yes.", "structured": 1}', "Sure.\n\nYes."),
    ('It is Paris.\n{"answer": "Paris", "confidence": 1}', "It is Paris."),
]


def streamed(stream, text, rng):
    pieces, start = [], 0
    longest = rng.choice([1, 3, 20])
    while start < len(text):
        end = start + rng.randint(1, longest)
        pieces.append(stream.feed(text[start:end]))
        start = end
    return "".join(pieces), stream.finish()


@pytest.mark.parametrize(("reply", "text"), REPLIES)
def test_the_text_is_the_same_wherever_the_chunks_are_cut(reply, text):
    assert answer_text(reply) == text
    for seed in range(20):
        assert "".join(streamed(AnswerSplitter(), reply, Random(seed))) == text


@pytest.mark.parametrize("prose", [CODE, BRACES])
def test_the_value_is_still_found_after_such_prose(prose):
    schema = Schema.from_example(json.loads(VALUE))
    assert read_reply(f"{prose}\n{VALUE}", schema).value == json.loads(VALUE)


def test_any_text_streams_as_it_reads_whole():
    atoms = [
        *"{}[]`~<\n\r :,'\"\\/1a\ufeff",
        "```",
        "json",
        "<think>",
        "true",
        '{"answer": "',
        "\\ud83c",
        VALUE,
    ]
    atoms += [*TEXTS, "\\udf3f", "[1]", "{}", "{a:", " " * 150, "<analysis>"]
    for seed in range(4000):
        rng = Random(seed)
        reply = "".join(rng.choices(atoms, k=rng.randint(1, 12)))
        assert "".join(streamed(AnswerSplitter(), reply, rng)) == AnswerSplitter().finish(reply), reply
        assert "".join(streamed(ReasoningFilter(), reply, rng)) == without_reasoning(reply), reply


def test_text_is_shown_as_soon_as_it_is_safe():
    splitter = AnswerSplitter()
    assert [splitter.feed(each) for each in ("It is", " 42.\n`", "``json\n{")] == ["It is", " 42.", ""]
    splitter = AnswerSplitter()
    assert [splitter.feed(each) for each in ('{"answer": "A', "\\ud83c", "\\udf3f")] == ["A", "", "🌿"]


def test_reasoning_that_was_never_opened_is_dropped_from_the_whole():
    assert answer_text(f"Hm, 41?\n</think>\nIt is 42.\n{VALUE}") == "It is 42."
    assert without_reasoning("Hm, 41?\n</think>\nIt is 42.") == "It is 42."


@pytest.mark.parametrize(
    "text",
    [
        " Hi <think>x</think>\n",
        "Close it with </think> then.",
        "<analysis>Asked for.</analysis>",
        "<b>",
        VALUE,
    ],
)
def test_plain_text_loses_only_its_leading_reasoning(text):
    assert without_reasoning(text) == text
    if not text.startswith("<analysis>"):
        assert without_reasoning(f"\n<think>{{</think>\n{text}") == text.lstrip()
