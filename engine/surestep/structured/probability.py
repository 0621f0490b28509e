"""How likely a model found the value that it wrote, from the probabilities of its tokens.

Only the value's own tokens count: not reasoning, keys or punctuation. All work is on UTF-8 bytes, since a
token may end within a character.
"""

import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate, groupby

from surestep.model import TokenLogprob
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot, root_slot, same
from surestep.structured.reasoning import CLOSING
from surestep.values import Json, dump_json

_LEXEME = re.compile(
    rb""""(?:[^"\\\n]|\\.)*+"|(?<![\w\x80-\xff])'(?:[^'\\\n]|\\.)*+'|[][{}]|[^][{}\s:,"`]++""", re.DOTALL
)
_FOLLOWER = re.compile(rb"\s*([]:,]?)")
_END_OF_REASONING = re.compile(CLOSING.encode())
_MEANINGFUL = re.compile(rb"[\w\x80-\xff]")
_LOST = "\ufffd".encode()
_CONTEXT = 8
"""How many bytes on either side tell where in the text a lost character stands."""


@dataclass(frozen=True, slots=True)
class _Leaf:
    """A scalar or an empty list within the value."""

    key: str | None
    value: Json
    allowed: list[Json] | None
    """None unless the schema lists them. For a list, those of its items."""
    is_item: bool = False


@dataclass(frozen=True, slots=True)
class _Literal:
    """Where a leaf may have been written."""

    key: str | None
    start: int
    end: int
    opens_list: bool


def probability_of(
    value: Json, schema: Schema | None, written: str, tokens: Sequence[TokenLogprob]
) -> float | None:
    """From 0 to 1. None if `tokens` do not cover the value, which was read from the text `written`.

    Where the schema lists values, it is the product of those fields' probabilities among the values allowed,
    and other fields play no part. Otherwise each field counts with the geometric mean of its tokens.
    """
    reply = _Reply(tokens, written)
    if schema is None:
        text = _utf8(value)
        start = reply.text.rfind(text)
        return reply.mean(start, start + len(text)) if text and start >= 0 else None
    leaves = list(_leaves(value, [root_slot(schema)], None))
    leaves = [leaf for leaf in leaves if leaf.allowed is not None] or leaves
    scores = [
        reply.mean(literal.start, literal.end) if leaf.allowed is None else reply.share(leaf, literal)
        for leaf, literal in reply.locate(leaves)
    ]
    return math.prod(scores) if scores or (tokens and not leaves) else None


class _Reply:
    def __init__(self, tokens: Sequence[TokenLogprob], written: str) -> None:
        self._written = _utf8(written)
        self._tokens = _restored(tokens, self._written)
        pieces = [_utf8(token.token) for token in self._tokens]
        self._starts = [0, *accumulate(map(len, pieces))]
        self.text = b"".join(pieces)

    def locate(self, leaves: list[_Leaf]) -> Iterator[tuple[_Leaf, _Literal]]:
        """From the end, since a draft comes before the answer. A mended value is found by its key."""
        by_value: dict[tuple[str | None, str], list[_Literal]] = defaultdict(list)
        by_key = defaultdict(list)
        for literal in self._literals():
            gist = _gist(self.text[literal.start : literal.end])
            # A value with no key of its own may stand in an envelope.
            for key in {literal.key, None}:
                by_value[key, gist].append(literal)
            by_key[literal.key].append(literal)
        taken: set[_Literal] = set()
        for leaf in reversed(leaves):
            gist = _gist(b"]" if leaf.value == [] else _utf8(dump_json(leaf.value)))
            for found in (by_value[leaf.key, gist], by_key[leaf.key]):
                while found and found[-1] in taken:
                    found.pop()
                if found:
                    taken.add(found[-1])
                    yield leaf, found[-1]
                    break

    def _literals(self) -> Iterator[_Literal]:
        start = self.text.rfind(self._written) if self._written else -1
        start, end = (start, start + len(self._written)) if start >= 0 else (0, len(self.text))
        start = max([start, *(mark.end() for mark in _END_OF_REASONING.finditer(self.text, start, end))])
        outer: list[str | None] = []
        key, previous = None, b""
        for found in _LEXEME.finditer(self.text, start, end):
            lexeme = found[0]
            if lexeme in (b"[", b"{"):
                outer.append(key)
            elif lexeme in (b"]", b"}"):
                if previous + lexeme == b"[]":
                    yield _Literal(key, *found.span(), opens_list=True)
                key = outer.pop() if outer else None
            elif self._follower(found.end())[0] == b":":
                key = _unquoted(lexeme)
            else:
                yield _Literal(key, *found.span(), opens_list=previous == b"[")
            previous = lexeme

    def _follower(self, position: int) -> tuple[bytes, int]:
        found = _FOLLOWER.match(self.text, position)
        assert found
        return found[1], found.end() if found[1] else position

    def _overlapping(self, start: int, end: int) -> Iterator[tuple[int, TokenLogprob]]:
        for index in range(bisect_right(self._starts, start) - 1, len(self._tokens)):
            if self._starts[index] >= end:
                return
            yield self._starts[index], self._tokens[index]

    def mean(self, start: int, end: int) -> float:
        within = [
            (_MEANINGFUL.search(self.text, max(at, start), min(at + len(_utf8(token.token)), end)), token)
            for at, token in self._overlapping(start, end)
        ]
        logs = [token.logprob for is_word, token in within if is_word] or [it.logprob for _, it in within]
        return _chance(sum(logs) / len(logs))

    def share(self, leaf: _Leaf, literal: _Literal) -> float:
        """Servers report probabilities from before their grammar rules tokens out, so that is done here."""
        own, end = _squeezed(self.text[literal.start : literal.end]), literal.end
        spellings = _spellings(leaf, own)
        if leaf.is_item or leaf.value == []:
            # Whether the list goes on is a choice too.
            spellings = {one + mark for one in spellings for mark in (b",", b"]") if one != b"]"}
            spellings |= {b"]"} if literal.opens_list else set()
            if leaf.is_item:
                mark, end = self._follower(end)
                own += mark
        spellings.add(own)
        start = literal.start
        while start and self.text[start - 1 : start].isspace():
            start -= 1
        share = 1.0
        for at, token in self._overlapping(start, end):
            lead, so_far = _squeezed(self.text[at:start]), _squeezed(self.text[start:at])
            spellings = {one for one in spellings if one.startswith(so_far)}
            if len(spellings) > 1:
                share *= _share_of(token, lead, own[len(so_far) :], {one[len(so_far) :] for one in spellings})
        return share


def _share_of(token: TokenLogprob, lead: bytes, own: bytes, endings: set[bytes]) -> float:
    """Of the tokens that lead to one of `endings`, the share that lead to `own` as surely as this one does.

    `lead` is the token's part before the value.
    """

    def leads_to(text: str | bytes) -> set[bytes]:
        piece = _squeezed(_utf8(text))
        if not text or not piece.startswith(lead):
            return set()
        piece = piece[len(lead) :]
        return {one for one in endings if one.startswith(piece) or _goes_past(piece, one)}

    chosen = leads_to(token.token) | {own}
    mine = everyone = _chance(token.logprob)
    others = [(text, logprob) for text, logprob in token.top if _utf8(text) != _utf8(token.token)]
    if not others:
        return mine if chosen != endings else 1
    unseen = endings - chosen
    for text, logprob in others:
        if reached := leads_to(text):
            everyone += _chance(logprob)
            mine += _chance(logprob) if own in reached and reached <= chosen else 0
            unseen -= reached
    least = min(logprob for _, logprob in token.top)
    if unseen and token.logprob < least:
        everyone += _chance(least)  # The model preferred all that are listed, and maybe a rival too.
    return mine / everyone if everyone else 0


def _goes_past(piece: bytes, ending: bytes) -> bool:
    """`true,` is `true`, but `10` is not `1`."""
    return piece.startswith(ending) and not piece[len(ending) - 1 : len(ending) + 1].isalnum()


def _spellings(leaf: _Leaf, own: bytes) -> set[bytes]:
    """Of the other allowed values, in the manner in which the model wrote this one."""
    others = [value for value in leaf.allowed or () if not same(value, leaf.value)]
    spellings = {
        _utf8(json.dumps(value, ensure_ascii=escapes)) for value in others for escapes in (True, False)
    }
    if isinstance(leaf.value, str) and not own.startswith(b'"'):
        spellings = {one.replace(b'"', b"'" if own.startswith(b"'") else b"") for one in spellings}
    if own != own.lower() and dump_json(leaf.value).islower():
        spellings |= {cased for one in spellings for cased in (one.upper(), one.title())}
    return {own, *map(_squeezed, spellings)}


def _leaves(value: Json, slots: list[Slot], key: str | None) -> Iterator[_Leaf]:
    if isinstance(value, dict):
        shapes = [shape for slot in slots for shape in slot.shapes_of("object")]
        for name, member in value.items():
            # In a union, what the other forms allow here were choices too.
            forms = [shape for shape in shapes if name in shape.keys] or shapes
            yield from _leaves(member, [shape.member(name) for shape in forms], name)
    elif isinstance(value, list):
        shapes = [shape for slot in slots for shape in slot.shapes_of("array")]
        if not value:
            yield _Leaf(key, value, _allowed([shape.item(0) for shape in shapes]))
        for index, item in enumerate(value):
            for leaf in _leaves(item, [shape.item(index) for shape in shapes], key):
                if leaf.value is item and leaf.allowed is not None and item != []:
                    # Another member of the list is no rival: it might only have come first.
                    rivals = [other for other in leaf.allowed if other not in value]
                    leaf = replace(leaf, allowed=rivals, is_item=True)
                yield leaf
    else:
        yield _Leaf(key, value, _allowed(slots))


def _allowed(slots: list[Slot]) -> list[Json] | None:
    shapes = [shape for slot in slots for shape in slot.shapes]
    allowed: list[Json] = []
    for shape in shapes:
        if shape.choices is not None:
            allowed += shape.choices
        elif shape.types <= {"boolean", "null"}:
            allowed += [True, False] * ("boolean" in shape.types) + [None] * ("null" in shape.types)
        else:
            return None
    # A constant is no label, though `choices` may leave a label only one value.
    is_constant = len(allowed) <= 1 and not any(shape.stated("enum") for shape in shapes)
    return None if is_constant else allowed


def _restored(tokens: Sequence[TokenLogprob], written: bytes) -> list[TokenLogprob]:
    """Ollama gives U+FFFD for each part of a character. Such a run becomes one token, with no rivals."""
    runs = [(lost, list(run)) for lost, run in groupby(tokens, lambda token: _LOST in _utf8(token.token))]
    texts = [b"".join(_utf8(token.token) for token in run) for _, run in runs]
    restored: list[TokenLogprob] = []
    position = 0
    for index, (is_lost, run) in enumerate(runs):
        if is_lost:
            before, after = (
                texts[index - 1][-_CONTEXT:] if index else b"",
                b"".join(texts[index + 1 : index + 2]),
            )
            gaps = rb"[\x80-\xff]+".join(map(re.escape, re.split(b"(?:%s)+" % _LOST, texts[index])))
            pattern = b"%s(%s)%s" % (re.escape(before), gaps, re.escape(after[:_CONTEXT]))
            if found := re.compile(pattern).search(written, position):
                run, position = [TokenLogprob(found[1], sum(token.logprob for token in run))], found.end(1)
        restored += run
    return restored


def _chance(logprob: float) -> float:
    return math.exp(min(logprob, 0))


def _utf8(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode(errors="replace")


def _squeezed(text: bytes) -> bytes:
    return b"".join(text.split())


def _unquoted(lexeme: bytes) -> str:
    if lexeme.startswith(b'"'):
        with suppress(ValueError):
            return str(json.loads(lexeme))
    return lexeme.decode(errors="replace").strip("\"'")


def _gist(lexeme: bytes) -> str:
    """Alike for a value and for its sloppy spellings."""
    return _unquoted(lexeme).strip().casefold()
