"""Upper bounds, and what leaves one missing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from surestep.position import Position

_BEYOND_REACH = 1e150
"""No run takes more of anything, and a float still holds the product of two."""


class Cause(NamedTuple):
    position: Position
    message: str

    def __str__(self) -> str:
        return f"{self.position}: {self.message}"


@dataclass(frozen=True, slots=True)
class Most:
    """An upper bound, from 0 up. It is infinite just if it has `causes`."""

    amount: float = 0
    causes: frozenset[Cause] = frozenset()

    def __post_init__(self) -> None:
        if _BEYOND_REACH < self.amount < math.inf:
            object.__setattr__(self, "amount", _BEYOND_REACH)

    @classmethod
    def unbounded(cls, position: Position, message: str) -> "Most":
        return cls(math.inf, frozenset([Cause(position, message)]))

    def __add__(self, other: "Most | float") -> "Most":
        other = _as_most(other)
        return Most(self.amount + other.amount, self.causes | other.causes)

    def __mul__(self, other: "Most | float") -> "Most":
        other = _as_most(other)
        if not self.amount or not other.amount:
            return ZERO
        return Most(self.amount * other.amount, self.causes | other.causes)

    def __or__(self, other: "Most") -> "Most":
        """The greater."""
        return Most(max(self.amount, other.amount), self.causes | other.causes)

    def __and__(self, other: "Most | float") -> "Most":
        """The lesser. Of two that are infinite, the first."""
        other = _as_most(other)
        return self if self.amount <= other.amount else other

    def parts_of(self, size: float) -> "Most":
        """How many parts of that size it takes."""
        return self if self.causes else Most(math.ceil(self.amount / size))


ZERO, ONE = Most(), Most(1)


def _as_most(value: Most | float) -> Most:
    return value if isinstance(value, Most) else Most(value)


def greatest(bounds: Iterable[Most]) -> Most:
    found = ZERO
    for bound in bounds:
        found |= bound
    return found


@dataclass(frozen=True, slots=True)
class Usage:
    model_calls: Most = ZERO
    tool_calls: Most = ZERO
    cost: Most = ZERO

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.model_calls + other.model_calls, self.tool_calls + other.tool_calls, self.cost + other.cost
        )

    def __or__(self, other: "Usage") -> "Usage":
        return Usage(
            self.model_calls | other.model_calls, self.tool_calls | other.tool_calls, self.cost | other.cost
        )

    def __and__(self, other: "Usage") -> "Usage":
        return Usage(
            self.model_calls & other.model_calls, self.tool_calls & other.tool_calls, self.cost & other.cost
        )

    def __mul__(self, times: Most) -> "Usage":
        return Usage(self.model_calls * times, self.tool_calls * times, self.cost * times)


@dataclass(frozen=True, slots=True)
class Work:
    """The most that a part of a run takes, with what a limit needs to put a bound on it."""

    always: Usage = Usage()
    at_first: Usage = Usage()
    """What is not needed again once it is done: learning what a provider refuses, and embedding rows."""
    at_once: Most = ZERO
    """Model calls under way together."""
    own_tool_calls: Most = ZERO
    """Those that no reply leads to."""
    per_reply: Usage = Usage()
    per_token: Most = ZERO

    @property
    def usage(self) -> Usage:
        return self.always + self.at_first

    def __add__(self, other: "Work") -> "Work":
        """One after the other."""
        return Work(
            self.always + other.always,
            self.at_first + other.at_first,
            self.at_once | other.at_once,
            self.own_tool_calls + other.own_tool_calls,
            self.per_reply | other.per_reply,
            self.per_token | other.per_token,
        )

    def __or__(self, other: "Work") -> "Work":
        """One or the other, perhaps by turns."""
        own_tool_calls = self.own_tool_calls | other.own_tool_calls
        return replace(self + other, always=self.always | other.always, own_tool_calls=own_tool_calls)

    def __mul__(self, times: Most) -> "Work":
        """Again and again."""
        if not times.amount:
            return Work()
        return replace(self, always=self.always * times, own_tool_calls=self.own_tool_calls * times)

    def beside(self, other: "Work") -> "Work":
        return replace(self + other, at_once=self.at_once + other.at_once)

    def side_by_side(self, times: Most, concurrency: int) -> "Work":
        width = times & concurrency
        return replace(self * times, at_first=self.at_first * width, at_once=self.at_once * width)
