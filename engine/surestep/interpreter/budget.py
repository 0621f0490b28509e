"""What a run has used, and its limits on `steps` and `seconds`. `meter.py` keeps those on calls."""

import asyncio
import math
from collections.abc import Mapping

from surestep.errors import UsageError
from surestep.interpreter.result import Usage
from surestep.interpreter.stops import Fatal
from surestep.model import ModelReply
from surestep.spec.format import DEFAULT_STEP_LIMIT
from surestep.spelling import did_you_mean
from surestep.values import Json

LIMIT_NAMES = ("steps", "model_calls", "tokens", "cost", "seconds")
DEFAULT_LIMITS: Mapping[str, float] = {"steps": DEFAULT_STEP_LIMIT, "model_calls": 10_000}
_SPENT = ("steps", "model_calls", "reused_calls", "input_tokens", "output_tokens", "cost", "unpriced")


def check_limits(limits: Mapping[str, float]) -> None:
    for name, value in limits.items():
        if name not in LIMIT_NAMES:
            hint = did_you_mean(name, LIMIT_NAMES) or f" The limits are {', '.join(LIMIT_NAMES)}."
            raise UsageError(f"There is no limit `{name}`.{hint}")
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise UsageError(f"The limit `{name}` must be a number from 0 up, not {value!r}.")


def reached(name: str, value: float, is_called: bool) -> Fatal:
    limit = f"limit `{name}` of {value:,.10g}"
    if is_called:
        return Fatal("limit", f"The run reached a sub-workflow's own {limit}. Only its file can raise that.")
    return Fatal("limit", f"The run reached its {limit}. Resume it with a higher one to go on.")


class Budget:
    """The run, each called workflow and each visit have one. What it spends, its parent spends too."""

    __slots__ = ("deadline", "limits", "parent", *_SPENT)

    def __init__(self, limits: Mapping[str, float], parent: "Budget | None" = None) -> None:
        self.limits = limits
        self.parent = parent
        self.deadline: float | None = None
        self.steps = 0
        self.model_calls = 0
        self.reused_calls = 0
        self.input_tokens = 0
        self.output_tokens = 0
        self.cost: float | None = None
        """Estimates included."""
        self.unpriced = False
        """Whether `cost` is not the exact one."""

    def reached(self, name: str) -> Fatal:
        return reached(name, self.limits[name], is_called=self.parent is not None)

    def spend_step(self) -> None:
        if self.steps >= self.limits.get("steps", math.inf):
            raise self.reached("steps")
        # A timer alone would miss a run whose steps never yield to the event loop.
        if self.deadline is not None and self.steps and asyncio.get_running_loop().time() >= self.deadline:
            raise self.reached("seconds")
        if self.parent:
            self.parent.spend_step()
        self.steps += 1

    def spend_call(self, is_reused: bool) -> None:
        if is_reused:
            self.reused_calls += 1
        else:
            self.model_calls += 1
        if self.parent:
            self.parent.spend_call(is_reused)

    def take_back_call(self) -> None:
        self.model_calls -= 1
        if self.parent:
            self.parent.take_back_call()

    def spend_tokens(self, reply: ModelReply) -> None:
        self.input_tokens += reply.input_tokens
        self.output_tokens += reply.output_tokens
        self.unpriced |= reply.cost is None
        if reply.counted_cost is not None:
            # Rounding keeps the sum the same in whatever order the replies came.
            self.cost = round((self.cost or 0) + round(reply.counted_cost, 12), 12)
        if self.parent:
            self.parent.spend_tokens(reply)

    @classmethod
    def of(cls, spent: "Budget") -> "Budget":
        copy = cls({})
        copy.spend_calls(spent)
        return copy

    def spend(self, spent: "Budget") -> None:
        """For work that a replay passes over. `spent` is what its own budget came to."""
        for _ in range(spent.steps):
            self.spend_step()
        self.spend_calls(spent)

    def spend_calls(self, spent: "Budget") -> None:
        self.model_calls += spent.model_calls
        self.reused_calls += spent.reused_calls
        self.input_tokens += spent.input_tokens
        self.output_tokens += spent.output_tokens
        if spent.cost is not None:
            self.cost = round((self.cost or 0) + spent.cost, 12)
        self.unpriced |= spent.unpriced
        if self.parent:
            self.parent.spend_calls(spent)

    def to_json(self) -> Json:
        return {name: getattr(self, name) for name in _SPENT}

    @classmethod
    def from_json(cls, saved: Json) -> "Budget":
        budget = cls({})
        for name in saved.keys() & _SPENT:
            setattr(budget, name, saved[name])
        return budget

    @property
    def known_cost(self) -> float | None:
        return None if self.unpriced else self.cost

    def usage(self) -> Usage:
        return Usage(
            model_calls=self.model_calls,
            reused_calls=self.reused_calls,
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cost=self.known_cost,
        )


class ItemBudget(Budget):
    """The items of an `each` share a parent, and together take as many steps as the longest of them."""

    __slots__ = ()

    def spend_step(self) -> None:
        assert self.parent
        if self.steps >= self.parent.steps:
            self.parent.spend_step()
        self.steps += 1
