"""What a misspelt name may have meant."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

_LABEL = re.compile(r"\d+|(?<![^\W\d_])[^\W\d_](?![^\W\d_])")
"""A number or a lone letter, by which names of one kind are told apart."""


class Correction(NamedTuple):
    """What was written, and the one thing that it can have meant."""

    written: str
    meant: str


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest name, with its leading space; empty if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f" Did you mean `{by_folded[nearest[0]]}`?" if nearest else ""


def correction(name: str, known: Iterable[str]) -> Correction | None:
    """To the name that `did_you_mean` suggests, if it is a mere slip away and no other is nearly as near."""
    typed, known = _plain(name), list(dict.fromkeys(known))
    alike = difflib.get_close_matches(typed, [_plain(each) for each in known], n=20)
    if (
        not alike
        or not _is_slip(typed, alike[0])
        or any(_is_rival(typed, alike[0], each) for each in alike[1:])
    ):
        return None
    meant = next(each for each in known if _plain(each) == alike[0])
    return None if meant == name else Correction(name, meant)


def _is_rival(typed: str, nearest: str, other: str) -> bool:
    if typed == nearest:
        return other == nearest
    lead = _likeness(typed, nearest) - _likeness(typed, other)
    is_clear = _is_one_edit(typed, nearest) and not _is_one_edit(nearest, other)
    return _is_slip(typed, other) or _is_one_edit(typed, other) or lead < (0.05 if is_clear else 0.15)


def _likeness(typed: str, known: str) -> float:
    return difflib.SequenceMatcher(None, known, typed).ratio()


def _plain(name: str) -> str:
    return name.casefold().replace("-", "_")


def _is_slip(typed: str, meant: str) -> bool:
    """`step2` is no slip for `step3`, nor `unpaid` for `paid`, nor `min_price` for `max_price`."""
    if _LABEL.findall(typed) != _LABEL.findall(meant):
        return False
    if _is_one_edit(typed, meant):
        return True
    shorter, longer = sorted((typed, meant), key=len)
    has_its_letters = Counter(shorter) <= Counter(longer) and len(longer) - len(shorter) <= 2
    has_its_ends = typed[:1] == meant[:1] and typed[-1:] == meant[-1:]
    return _likeness(typed, meant) >= 0.8 and has_its_letters and has_its_ends


def _is_one_edit(one: str, other: str) -> bool:
    """At most one character is added, dropped or changed, or two neighbours are swapped."""
    while one and one[0] == other[:1]:
        one, other = one[1:], other[1:]
    while one and one[-1] == other[-1:]:
        one, other = one[:-1], other[:-1]
    return max(len(one), len(other)) <= 1 or (len(one) == 2 and one == other[::-1])
