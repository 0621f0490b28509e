"""What each level of `confidence` is worth, and the lowest one that is accurate enough."""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_FLOOR, Decimal
from itertools import count, groupby
from typing import NamedTuple

from surestep.evaluation.examples import Example
from surestep.evaluation.results import Level, Share, Sure
from surestep.evaluation.splitting import rows_of, shuffled_groups, split


class Rated(NamedTuple):
    example: Example
    confidence: float
    is_right: bool


def find_level(step: str, target: float, rows: Sequence[Rated], left_out: int) -> Sure:
    """The level is the best of many on the rows that pick it, which flatters it. So others measure it."""
    by_number = {row.example.row: row for row in rows}
    picking, checking = (
        [by_number[example.row] for example in rows_of(part)]
        for part in split(shuffled_groups(row.example for row in rows), 0.5)
    )
    needed, levels = rows_needed(target), curve(picking)
    reaching = [level for level in levels if level.accuracy.rate >= target]
    most = reaching[-1].kept.count if reaching else 0
    found = Sure(
        step=step,
        target=target,
        verdict="too_few",
        picking_rows=len(picking),
        checking_rows=len(checking),
        rows_needed=needed,
        left_out=left_out,
        curve=curve(rows),
    )
    if len(picking) < 2 * needed or len(checking) < needed or len(picking) / 5 <= most < needed:
        return found
    if most < needed:
        best = max((one for one in levels if one.kept.count >= needed), key=lambda one: one.accuracy.rate)
        return found.model_copy(update={"verdict": "no_level", "picked": best})
    level = _written(reaching[-1].level, (row.confidence for row in rows))
    checked = at_level(level, checking)
    is_short = checked.accuracy.total and checked.accuracy.rate < target
    verdict = "missed" if is_short else "too_few" if checked.kept.count < needed else "reached"
    return found.model_copy(
        update={"verdict": verdict, "level": level, "picked": at_level(level, picking), "checked": checked}
    )


def rows_needed(target: float) -> int:
    """Half as many as hold one wrong row at that accuracy. With fewer, having none shows nothing."""
    return max(5, math.ceil(round(0.5 / max(1 - target, 0.01), 6)))


def at_level(level: float, rows: Sequence[Rated]) -> Level:
    kept = [row.is_right for row in rows if row.confidence >= level]
    return _level(level, sum(kept), len(kept), len(rows))


def curve(rows: Sequence[Rated]) -> list[Level]:
    """From the highest confidence down. No level can part rows of equal confidence, so they enter at once."""
    levels, right, kept = [], 0, 0
    for confidence, tied in groupby(sorted(rows, key=lambda row: -row.confidence), lambda r: r.confidence):
        for row in tied:
            right, kept = right + row.is_right, kept + 1
        levels.append(_level(confidence, right, kept, len(rows)))
    return levels


def _level(level: float, right: int, kept: int, rows: int) -> Level:
    return Level(level=level, kept=Share(count=kept, total=rows), accuracy=Share(count=right, total=kept))


def _written(level: float, confidences: Iterable[float]) -> float:
    """A short number that keeps the same rows: it is rounded down, but never as far as a lower confidence."""
    below = max((one for one in confidences if one < level), default=-1)
    shorter = (
        float(Decimal(repr(level)).quantize(Decimal(10) ** -places, ROUND_FLOOR)) for places in count(3)
    )
    return next(one for one in shorter if one > below)
