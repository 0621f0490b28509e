"""Parts of the rows, so that a choice made on one can be measured on another."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import accumulate

from surestep.evaluation.examples import Example
from surestep.evaluation.matching import caseless, match_key

Group = list[Example]
"""Rows whose inputs are equal, letter case and spaces aside. They always stay together."""


def shuffled_groups(rows: Iterable[Example], seed: int = 0) -> list[Group]:
    """The order follows from the inputs and the seed, so moving or adding rows keeps the others' order."""
    groups: dict[bytes, Group] = {}
    for example in rows:
        key = sha256(f"{seed} {match_key(caseless(example.written))}".encode()).digest()
        groups.setdefault(key, []).append(example)
    return [groups[key] for key in sorted(groups)]


def split(groups: Sequence[Group], share: float) -> tuple[list[Group], list[Group]]:
    """The first part has as near to `share` of the rows as whole groups allow, and leaves a group."""
    sizes = list(accumulate(map(len, groups)))
    cut = min(range(1, len(groups)), key=lambda cut: abs(sizes[cut - 1] - share * sizes[-1]), default=1)
    return list(groups[:cut]), list(groups[cut:])


def rows_of(groups: Iterable[Group]) -> list[Example]:
    return [example for group in groups for example in group]
