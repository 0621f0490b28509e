"""Scoring a value from the probabilities of its tokens."""

from math import log

import pytest

from surestep.model import TokenLogprob
from surestep.spec.schema import Schema
from surestep.structured.probability import probability_of

KIND = {"enum": ["bug", "billing", "card_lost", "card_late"]}


def token(text, chance=1.0, others=None):
    top = () if others is None else tuple((it, log(p)) for it, p in {text: chance, **others}.items())
    return TokenLogprob(text, log(chance), top)


def score(fields, value, *tokens, written=None):
    tokens = [token(one) if isinstance(one, str | bytes) else one for one in tokens]
    pieces = (one.token if isinstance(one.token, bytes) else one.token.encode() for one in tokens)
    written = b"".join(pieces).decode() if written is None else written
    schema = fields and Schema.from_json({"type": "object", "properties": fields})
    found = probability_of(value, schema, written, tokens)
    return found if found is None else pytest.approx(found)


BUG = token("bug", 0.3, {"bill": 0.1, "The": 0.6})


def test_a_label_counts_among_the_tokens_that_are_allowed():
    doubtful = [token('{"', 0.01, {"Here": 0.9}), token("kind", 0.01), token('":', 0.5), token(' "', 0.1)]
    assert score({"kind": KIND}, {"kind": "bug"}, *doubtful, BUG, token('"}', 0.2, {'",': 0.8})) == 0.75


def test_every_token_that_tells_labels_apart_counts():
    card, late = token("card", 0.8, {"bug": 0.2}), token("ate", 0.25, {"ost": 0.25, "ot": 0.5})
    assert score({"kind": KIND}, {"kind": "card_late"}, '{"kind":"', card, "_l", late, '"}') == 0.4


def test_another_split_of_the_same_label_is_no_rival():
    billing = token("billing", 0.5, {"bill": 0.3, "bug": 0.2})
    assert score({"kind": KIND}, {"kind": "billing"}, '{"kind":"', billing, '"}') == 0.8


def test_a_token_may_span_punctuation_and_value():
    joined = token('":"bug', 0.6, {'":"bill': 0.2, '",': 0.2})
    assert score({"kind": KIND}, {"kind": "bug"}, '{"kind', joined, '"}') == 0.75


def test_a_label_that_the_grammar_forced_on_the_model_is_doubtful():
    forced = TokenLogprob("bug", log(0.001), (("The", log(0.9)), ("A", log(0.099))))
    assert score({"kind": KIND}, {"kind": "bug"}, '{"kind":"', forced, '"}') == 0.01


def test_with_no_alternatives_the_tokens_own_probability_counts():
    assert score({"kind": KIND}, {"kind": "bug"}, token('{"kind":"', 0.1), token("bug", 0.7), '"}') == 0.7


def test_free_text_does_not_drown_a_label():
    fields = {"why": {"type": "string"}, "kind": KIND, "paid": {"type": "boolean"}}
    why = ['{"why":"', token("a kind: ", 0.01), token('\\"bug\\"', 0.01), '","kind":"']
    paid = ['","paid":', token(" true", 0.4, {" false": 0.4, " 1": 0.2}), "}"]
    assert score(fields, {"why": 'a kind: "bug"', "kind": "bug", "paid": True}, *why, BUG, *paid) == 0.375


def test_with_no_label_a_field_counts_with_its_mean():
    fields = {"city": {"type": "string"}, "version": {"const": 1}}
    tokens = [token('{"city":"', 0.1), token("Os", 0.25), "lo", token('"', 0.1), ',"version":', "1", "}"]
    assert score(fields, {"city": "Oslo", "version": 1}, *tokens) == 0.5


def test_plain_text_counts_without_its_reasoning():
    assert score(None, "Oslo", token("<think>Oslo?</think>", 0.1), token("Os", 0.25), "lo") == 0.5


@pytest.mark.parametrize("written", [None, '{"kind":"bug"}'])
def test_a_draft_in_the_reasoning_does_not_count(written):
    draft = ['<think>It\'s {"kind":"', token("bug", 0.1, {"bill": 0.9}), '"} or {"</think>']
    assert score({"kind": KIND}, {"kind": "bug"}, *draft, '{"kind":"', BUG, '"}', written=written) == 0.75


@pytest.mark.parametrize(
    ("before", "label", "after"),
    [
        ('Here\'s it:\n```json\n{"kind": "', BUG, '"}\n```\nSo it is a bug.'),
        ("{'kind': '", BUG, "',}"),
        ("{kind: ", BUG, "}"),
        ('{"kind": "', token("Bug", 0.3, {"Bill": 0.1}), '"}'),
        ('<tool_call>{"name": "final_response", "arguments": {"structured": {"kind": "', BUG, '"}}}'),
    ],
)
def test_a_value_is_found_in_a_reply_that_was_mended(before, label, after):
    assert score({"kind": KIND}, {"kind": "bug"}, before, label, after) == 0.75


def test_a_list_counts_its_labels_and_where_it_ends():
    fields = {"kinds": {"type": "array", "items": KIND}}
    first = token("bug", 0.3, {"bill": 0.6, "card": 0.1})
    tokens = [
        '{"kinds":["',
        first,
        token('",', 0.5, {'"]': 0.5}),
        '"billing',
        token('"]', 0.8, {'",': 0.2}),
        "}",
    ]
    assert score(fields, {"kinds": ["bug", "billing"]}, *tokens) == 0.75 * 0.5 * 0.8
    assert score(fields, {"kinds": []}, '{"kinds":', token(" []", 0.6, {' ["': 0.4}), "}") == 0.6


def test_each_item_of_a_list_of_objects_counts():
    fields = {"lines": {"type": "array", "items": {"type": "object", "properties": {"kind": KIND}}}}
    tokens = ['{"lines":[{"kind":"', BUG, '"},{"kind":"', token("bug", 0.5, {"card": 0.5}), '"}]}']
    assert score(fields, {"lines": [{"kind": "bug"}] * 2}, *tokens) == 0.375


def test_null_is_a_rival_where_it_is_allowed():
    fields = {"kind": {"enum": ["bug", None]}}
    assert score(fields, {"kind": "bug"}, '{"kind":', token(' "', 0.6, {" null": 0.4}), 'bug"}') == 0.6


def test_a_number_is_not_taken_for_a_longer_one():
    assert (
        score({"n": {"enum": [1, 2]}}, {"n": 1}, '{"n":', token("1", 0.3, {"2": 0.1, "20": 0.6}), "}") == 0.75
    )


def test_a_character_may_be_split_between_tokens():
    fields, (cat, dog) = {"pet": {"enum": ["猫", "犬"]}}, ("猫".encode(), "犬".encode())
    split = [cat[:1], token(cat[1:2], 0.6, {dog[1:2]: 0.2}), cat[2:]]
    assert score(fields, {"pet": "猫"}, '{"pet":"', *split, '"}') == 0.75
    lost = [token("\ufffd", 0.5, {}), token("\ufffd", 0.8, {}), "\ufffd"]
    assert score(fields, {"pet": "猫"}, '{"pet":"', *lost, '"}', written='{"pet":"猫"}') == 0.4


def test_tokens_that_miss_the_value_give_no_score():
    assert score({"kind": KIND}, {"kind": "bug"}, "Let me look.", written='{"kind":"bug"}') is None
    assert score({"kind": KIND}, {"kind": "bug"}, written='{"kind":"bug"}') is None
