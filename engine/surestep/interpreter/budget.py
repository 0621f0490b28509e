"""What a run has used, against its `limits`."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from surestep.errors import UsageError
from surestep.interpreter.result import Usage
from surestep.interpreter.stops import Fatal
from surestep.model import ModelReply
from surestep.spec.format import DEFAULT_STEP_LIMIT
from surestep.spelling import did_you_mean
from surestep.values import Json

LIMIT_NAMES = ("steps", "model_calls", "tokens", "cost", "seconds")
DEFAULT_LIMITS: Mapping[str, float] = {"steps": DEFAULT_STEP_LIMIT, "model_calls": 10_000}
_SPENT = (
    "steps",
    "model_calls",
    "reused_calls",
    "input_tokens",
    "output_tokens",
    "cost",
    "unpriced",
    "uncounted",
)

Done = TypeVar("Done")


def check_limits(limits: Mapping[str, float]) -> None:
    for name, value in limits.items():
        if name not in LIMIT_NAMES:
            hint = did_you_mean(name, LIMIT_NAMES) or f" The limits are {', '.join(LIMIT_NAMES)}."
            raise UsageError(f"There is no limit `{name}`.{hint}")
        if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
            raise UsageError(f"The limit `{name}` must be a number from 0 up, not {value!r}.")


class _CallsUnderWay:
    """Tokens and cost are known only once a call has ended, so each is expected to equal the largest yet."""

    def __init__(self) -> None:
        self.count = 0
        self.most_tokens: int | None = None
        self.most_cost = 0.0
        self.queue = asyncio.Lock()
        self.one_ended = asyncio.Event()


class Budget:
    """The run, each called workflow and each visit have one. What it spends, its parent spends too."""

    __slots__ = ("_under_way", "deadline", "limits", "parent", *_SPENT)

    def __init__(self, limits: Mapping[str, float], parent: "Budget | None" = None) -> None:
        self.limits = limits
        self.parent = parent
        self._under_way = _CallsUnderWay() if "tokens" in limits or "cost" in limits else None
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
        self.uncounted = False
        """Whether a reply has come that `cost` does not even estimate."""

    def reached(self, name: str) -> Fatal:
        limit = f"limit `{name}` of {self.limits[name]:,.10g}"
        if self.parent:
            return Fatal(
                "limit", f"The run reached a sub-workflow's own {limit}. Only its file can raise that."
            )
        return Fatal("limit", f"The run reached its {limit}. Resume it with a higher one to go on.")

    def spend_step(self) -> None:
        if self.steps >= self.limits.get("steps", math.inf):
            raise self.reached("steps")
        # A timer alone would miss a run whose steps never yield to the event loop.
        if self.deadline is not None and self.steps and asyncio.get_running_loop().time() >= self.deadline:
            raise self.reached("seconds")
        if self.parent:
            self.parent.spend_step()
        self.steps += 1

    def paced(self, call: Callable[[], Awaitable[Done]]) -> Awaitable[Done]:
        """Holds a call back while those under way may use up the `tokens` or `cost` that is left."""
        if self._under_way:
            return self._when_there_is_room(self._under_way, call)
        return self.parent.paced(call) if self.parent else call()

    async def _when_there_is_room(self, calls: _CallsUnderWay, call: Callable[[], Awaitable[Done]]) -> Done:
        async with calls.queue:
            while calls.count and self._is_spoken_for(calls):
                calls.one_ended.clear()
                await calls.one_ended.wait()
            calls.count += 1
        try:
            return await (self.parent.paced(call) if self.parent else call())
        finally:
            calls.count -= 1
            calls.one_ended.set()

    def _is_spoken_for(self, calls: _CallsUnderWay) -> bool:
        if calls.most_tokens is None:
            return True
        tokens = self.input_tokens + self.output_tokens + calls.count * calls.most_tokens
        cost = round((self.cost or 0) + calls.count * calls.most_cost, 12)
        return tokens >= self.limits.get("tokens", math.inf) or cost >= self.limits.get("cost", math.inf)

    def require_room_for_a_call(self) -> None:
        limits = self.limits
        if self.model_calls >= limits.get("model_calls", math.inf):
            raise self.reached("model_calls")
        if "tokens" in limits and self.input_tokens + self.output_tokens >= limits["tokens"]:
            raise self.reached("tokens")
        if "cost" in limits and (self.cost or 0) >= limits["cost"]:
            raise self.reached("cost")
        if "cost" in limits and self.uncounted:
            raise Fatal(
                "limit",
                "The run's limit `cost` cannot be kept: a model's reply came with no price. "
                "Have the model set `cost` in each reply, or limit `tokens` instead.",
            )
        if self.parent:
            self.parent.require_room_for_a_call()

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
        if reply.counted_cost is None:
            self.uncounted |= reply.estimated
        else:
            # Rounding keeps the sum the same in whatever order the replies came.
            self.cost = round((self.cost or 0) + round(reply.counted_cost, 12), 12)
        if calls := self._under_way:
            calls.most_tokens = max(calls.most_tokens or 0, reply.input_tokens + reply.output_tokens)
            calls.most_cost = max(calls.most_cost, reply.counted_cost or 0)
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
        self.uncounted |= spent.uncounted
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
