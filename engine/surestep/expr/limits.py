"""The bounds on one template, and on one evaluation of it."""

from typing import TypeVar

from surestep.expr.errors import Fault
from surestep.values import MAX_DEPTH, Json

MAX_NESTING = 25
MAX_TREE_DEPTH = 100
MAX_TOKENS = 100_000
MAX_RANGE = 100_000
MAX_TEXT = 10_000_000
MAX_WORK = 5_000_000
CHARACTERS_PER_UNIT = 10
MAX_PATTERN = 1_000
MAX_PATTERN_REPEATS = 10_000
MATCH_SECONDS = 1.0

_CONTAINER_WEIGHT = 5

Made = TypeVar("Made")


def require_text_size(length: int) -> None:
    if length > MAX_TEXT:
        raise Fault(f"This would make text of more than {MAX_TEXT:,} characters, which is the limit.")


def weight(value: Json, depth: int = 0) -> int:
    """The units of work that it takes to go through all of a value."""
    if isinstance(value, str):
        return 1 + len(value) // CHARACTERS_PER_UNIT
    if not isinstance(value, list | dict):
        return 1
    if depth >= MAX_DEPTH:
        raise Fault(f"This value is nested more than {MAX_DEPTH} levels deep, which is the limit.")
    total = _CONTAINER_WEIGHT
    if isinstance(value, dict):
        total += sum(map(len, value)) // CHARACTERS_PER_UNIT
        value = value.values()
    for member in value:
        kind = type(member)
        if kind is str:
            total += 1 + len(member) // CHARACTERS_PER_UNIT
        elif kind is list or kind is dict:
            total += weight(member, depth + 1)
            if total > MAX_WORK:
                break
        else:
            total += 1 + member.bit_length() // 32 if kind is int else 1
    return total


def require_weight(value: Made) -> Made:
    """For a value that leaves an expression: steps could else double it for ever, by only reading it."""
    if isinstance(value, list | dict) and weight(value) > MAX_WORK:
        raise Fault(
            f"This value takes more than {MAX_WORK:,} units of work to copy, which is the limit. "
            "Hand on only the part that is needed."
        )
    return value


class Budget:
    """What one evaluation may still spend. Work is counted, not timed, so that a replay agrees."""

    __slots__ = ("match_seconds", "work")

    def __init__(self) -> None:
        self.work = MAX_WORK
        self.match_seconds = MATCH_SECONDS

    def spend(self, units: int) -> None:
        self.work -= units
        if self.work < 0:
            raise Fault(
                f"This takes more than {MAX_WORK:,} units of work, which is the limit. "
                "Use smaller values and loops, or move the job into a tool."
            )

    def made(self, value: Made) -> Made:
        """Pays for a new value in full, shared parts too: else doubling a list would be free."""
        if isinstance(value, str):
            require_text_size(len(value))
        self.spend(weight(value))
        return value
