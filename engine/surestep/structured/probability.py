"""How likely a model found the value that it wrote, from the probabilities of its tokens.

Only the value's own tokens count: not reasoning, keys or punctuation. All work is on UTF-8 bytes, since a
token may end within a character.
"""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from surestep.model import TokenLogprob
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import root_slot
from surestep.structured.spans import Leaf, Span, follower, leaves_of, locate, utf8
from surestep.values import Json, dump_json, same

_MEANINGFUL = re.compile(rb"[\w\x80-\xff]")
_LOST = "\ufffd".encode()
_CONTEXT = 8
"""How many bytes on either side tell where in the text a lost character stands."""


def probability_of(
    value: Json, schema: Schema | None, written: str, tokens: Sequence[TokenLogprob]
) -> float | None:
    """From 0 to 1. None if `tokens` do not cover the value, which was read from the text `written`.

    Where the schema lists values, it is the product of those fields' probabilities among the values allowed,
    and other fields play no part. Otherwise each field counts with the geometric mean of its tokens.
    """
    reply = _Reply(tokens, written)
    if schema is None:
        text = utf8(value)
        start = reply.text.rfind(text)
        return reply.mean(start, start + len(text)) if text and start >= 0 else None
    leaves = list(leaves_of(value, [root_slot(schema)], None))
    leaves = [leaf for leaf in leaves if leaf.allowed is not None] or leaves
    scores = [
        reply.mean(span.start, span.end) if leaf.allowed is None else reply.share(leaf, span)
        for leaf, span in locate(leaves, reply.text, utf8(written))
    ]
    return math.prod(scores) if scores or (tokens and not leaves) else None


class _Reply:
    def __init__(self, tokens: Sequence[TokenLogprob], written: str) -> None:
        self._tokens = _restored(tokens, utf8(written))
        pieces = [utf8(token.token) for token in self._tokens]
        self._starts = [0, *accumulate(map(len, pieces))]
        self.text = b"".join(pieces)

    def _overlapping(self, start: int, end: int) -> Iterator[tuple[int, TokenLogprob]]:
        for index in range(bisect_right(self._starts, start) - 1, len(self._tokens)):
            if self._starts[index] >= end:
                return
            yield self._starts[index], self._tokens[index]

    def mean(self, start: int, end: int) -> float:
        within = [
            (_MEANINGFUL.search(self.text, max(at, start), min(at + len(utf8(token.token)), end)), token)
            for at, token in self._overlapping(start, end)
        ]
        logs = [token.logprob for is_word, token in within if is_word] or [it.logprob for _, it in within]
        return _chance(sum(logs) / len(logs))

    def share(self, leaf: Leaf, span: Span) -> float:
        """Servers report probabilities from before their grammar rules tokens out, so that is done here."""
        own, end = _squeezed(self.text[span.start : span.end]), span.end
        spellings = _spellings(leaf, own)
        if leaf.is_item or leaf.value == []:
            # Whether the list goes on is a choice too.
            spellings = {one + mark for one in spellings for mark in (b",", b"]") if one != b"]"}
            spellings |= {b"]"} if span.opens_list else set()
            if leaf.is_item:
                mark, end = follower(self.text, end)
                own += mark
        spellings.add(own)
        start = span.start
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
        piece = _squeezed(utf8(text))
        if not text or not piece.startswith(lead):
            return set()
        piece = piece[len(lead) :]
        return {one for one in endings if one.startswith(piece) or _goes_past(piece, one)}

    chosen = leads_to(token.token) | {own}
    mine = everyone = _chance(token.logprob)
    others = [(text, logprob) for text, logprob in token.top if utf8(text) != utf8(token.token)]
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


def _spellings(leaf: Leaf, own: bytes) -> set[bytes]:
    """Of the other allowed values, in the manner in which the model wrote this one."""
    others = [value for value in leaf.allowed or () if not same(value, leaf.value)]
    spellings = {
        utf8(json.dumps(value, ensure_ascii=escapes)) for value in others for escapes in (True, False)
    }
    if isinstance(leaf.value, str) and not own.startswith(b'"'):
        spellings = {one.replace(b'"', b"'" if own.startswith(b"'") else b"") for one in spellings}
    if own != own.lower() and dump_json(leaf.value).islower():
        spellings |= {cased for one in spellings for cased in (one.upper(), one.title())}
    return {own, *map(_squeezed, spellings)}


def _restored(tokens: Sequence[TokenLogprob], written: bytes) -> list[TokenLogprob]:
    """Ollama gives U+FFFD for each part of a character. Such a run becomes one token, with no rivals."""
    runs = [(lost, list(run)) for lost, run in groupby(tokens, lambda token: _LOST in utf8(token.token))]
    texts = [b"".join(utf8(token.token) for token in run) for _, run in runs]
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


def _squeezed(text: bytes) -> bytes:
    return b"".join(text.split())
