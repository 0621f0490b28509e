"""What an accuracy does not tell: the items of a set, and the values that an enum confuses."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from surestep.evaluation.matching import as_set, match_key
from surestep.evaluation.results import Confusion, ItemCount, SetScore
from surestep.values import Json

_KEPT = 10

Pairs = Iterable[tuple[Json, Json]]
"""Each row's label and value."""


def set_score(pairs: Pairs) -> SetScore:
    items: dict[str, Json] = {}
    found, missed, extra = Counter[str](), Counter[str](), Counter[str]()
    for expected, actual in pairs:
        wanted, given = as_set(expected), as_set(actual)
        items.update(given | wanted)
        found.update(key for key in wanted if key in given)
        missed.update(key for key in wanted if key not in given)
        extra.update(key for key in given if key not in wanted)
    hits, misses, extras = found.total(), missed.total(), extra.total()
    each = [_ratio(2 * found[key], missed[key] + extra[key]) for key in items]

    def commonest(counts: Counter[str]) -> list[ItemCount]:
        return [ItemCount(item=items[key], count=count) for key, count in counts.most_common(_KEPT)]

    return SetScore(
        precision=_ratio(hits, extras),
        recall=_ratio(hits, misses),
        f1=_ratio(2 * hits, misses + extras),
        macro_f1=fmean(each) if each else 0.0,
        missed=commonest(missed),
        extra=commonest(extra),
    )


def _ratio(good: int, bad: int) -> float:
    return good / (good + bad) if good else 0.0


def confusions(misses: Pairs) -> list[Confusion]:
    pairs = [(match_key([expected, actual]), (expected, actual)) for expected, actual in misses]
    values = dict(pairs)
    return [
        Confusion(expected=values[key][0], actual=values[key][1], count=count)
        for key, count in Counter(key for key, _ in pairs).most_common(_KEPT)
    ]
