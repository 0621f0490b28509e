"""Whether a labelled row is the one being scored, so that showing it would give the label away."""

import unicodedata

from surestep.interpreter.effects import ShotPick
from surestep.spec.shot_reads import ANSWER
from surestep.spec.shot_rows import ShotRow
from surestep.values import Json, texts_in


def is_twin(row: ShotRow, pick: ShotPick) -> bool:
    """Its input tells, even if the step reads only what an earlier step or a caller has made of that."""
    scored = _texts(pick.scored_input)
    return (any(scored) and _texts(row.input) == scored) or _reads_the_same(row, pick)


def _reads_the_same(row: ShotRow, pick: ShotPick) -> bool:
    """All that the step reads is the same, or else `by` is, and that is the longest part of it."""
    own, asked = (
        _texts([part for name, part in columns.items() if name != ANSWER])
        for columns in (row.columns, pick.columns)
    )
    text = _plain(row.text)
    is_same = pick.text is not None and text == _plain(pick.text)
    return own == asked or (is_same and len(text) >= max(map(len, own), default=0))


def _texts(value: Json) -> list[str]:
    return sorted(map(_plain, texts_in(value)))


def _plain(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())
