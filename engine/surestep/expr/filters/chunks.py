"""Cutting long text into parts that a model can take one at a time."""

import re

from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register
from surestep.expr.limits import CHARACTERS_PER_UNIT, Budget

_BLANK_LINE = r"\n[^\S\n]*+\n"
# Chinese and Japanese put no space after their stops and commas.
_STOP = r"""[.!?\u2026\u061f\u0964]["')\]\u2019\u201d\xbb]{0,3}(?=\s)
    | [\u3002\uff01\uff1f]{1,3}[\u300d\u300f\uff09\u201d]{0,3}"""
_PAUSE = r"[\u3001\uff0c\uff1b\uff1a\u200b]"
_BREAKS = [
    re.compile(pattern, re.VERBOSE)
    for pattern in (
        rf"(?={_BLANK_LINE})",
        rf"{_STOP} | (?={_BLANK_LINE})",
        rf"{_STOP} | (?=\n)",
        rf"{_STOP} | {_PAUSE} | (?=[^\S\xa0\u202f])",
    )
]
"""Each ends where a paragraph, a sentence, a line or a word does."""
_SPACE = re.compile(r"\s*")
_WORD_START = re.compile(r"(?<=[\s\u3001\u3002\uff01\uff0c\uff1f])\S")
_LONGEST_WORD = 40
_CHUNK_COST = 100


@register(FILTERS)
def chunks(budget: Budget, value: str, size: int, overlap: int = 0) -> list[str]:
    if not 0 <= overlap < size:
        raise Fault("`chunks` needs a `size` of 1 or more, and an `overlap` from 0 to less than that.")
    found, start, done = [], 0, 0
    while len(value) - start > size:
        budget.spend(_CHUNK_COST + size // CHARACTERS_PER_UNIT)
        before, done = done, _cut(value, done, start + size, size - overlap)
        # A chunk that brings only white space would cost a model call, and tell it nothing.
        if value[before:done].strip():
            found.append(value[start:done])
        start = _restart(value, max(done - overlap, start + 1), done)
    return [*found, value[start:]] if value[done:].strip() else found


def _cut(text: str, done: int, limit: int, room: int) -> int:
    """The best place after `done` and up to `limit`. The next chunk has `room` for new text."""
    for breaks in _BREAKS:
        last = following = None
        for found in breaks.finditer(text, done, limit + room + _LONGEST_WORD):
            if found.end() > limit:
                following = found.end()
                break
            last = found.end()
        if last is None:
            continue
        cut = _SPACE.match(text, last, limit).end()  # type: ignore[union-attr]
        # A short chunk is worth it only if it keeps what follows in one piece.
        if cut - done >= limit - cut or (following or len(text)) - cut <= room:
            return cut
    return max((start for start in _character_starts(text, limit) if done < start <= limit), default=limit)


def _restart(text: str, earliest: int, done: int) -> int:
    """Where an overlap begins: at a word, unless the text has no words."""
    if earliest == done:
        return done
    if word := _WORD_START.search(text, earliest, done):
        return word.start()
    if " " in text[max(earliest - _LONGEST_WORD, 0) : earliest + _LONGEST_WORD]:
        return done
    return min(
        (start for start in _character_starts(text, earliest) if earliest <= start < done), default=done
    )


def _character_starts(text: str, near: int) -> list[int]:
    """The places around `near` that part no accent from its letter, and no emoji from its rest."""
    import regex

    first = max(near - _LONGEST_WORD, 0)
    return [first + found.start() for found in regex.finditer(r"\X", text[first : near + _LONGEST_WORD])][1:]
