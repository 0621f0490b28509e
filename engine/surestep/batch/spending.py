"""What a whole batch has used, against its budget."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from surestep.errors import UsageError
from surestep.interpreter.effects import Effect, Outcome, Port, asks_a_model, billed_for
from surestep.interpreter.result import Usage
from surestep.interpreter.stops import Fatal
from surestep.model import ModelReply


def total(first: Usage, second: Usage) -> Usage:
    """The cost is known only if it is for each part that used tokens."""
    costs = [part.cost for part in (first, second) if part.input_tokens or part.output_tokens or part.cost]
    return Usage(
        model_calls=first.model_calls + second.model_calls,
        reused_calls=first.reused_calls + second.reused_calls,
        input_tokens=first.input_tokens + second.input_tokens,
        output_tokens=first.output_tokens + second.output_tokens,
        cost=round(sum(filter(None, costs)), 12) if costs and None not in costs else None,
    )


Pricing = Callable[[int, int], float]
"""The most that so many input and output tokens can cost."""


class Tally:
    def __init__(self) -> None:
        self.amounts = {"tokens": 0.0, "cost": 0.0}
        self.input_tokens = 0
        self.output_tokens = 0

    def add(self, used: Usage | ModelReply) -> None:
        cost = used.counted_cost if isinstance(used, ModelReply) else used.cost
        self.input_tokens += used.input_tokens
        self.output_tokens += used.output_tokens
        self.amounts["tokens"] += used.input_tokens + used.output_tokens
        self.amounts["cost"] = round(self.amounts["cost"] + (cost or 0), 12)

    def covers(self, usage: Usage) -> bool:
        return (
            usage.input_tokens <= self.input_tokens
            and usage.output_tokens <= self.output_tokens
            and (usage.cost or 0) <= self.amounts["cost"]
        )


def checked_budget(budget: Mapping[str, float]) -> Mapping[str, float]:
    for name, most in budget.items():
        if name not in ("tokens", "cost"):
            raise UsageError(f"A budget is for `tokens` or `cost`, not `{name}`.")
        if isinstance(most, bool) or not isinstance(most, int | float) or not 0 <= most < math.inf:
            raise UsageError(f"The budget for `{name}` must be a number from 0 up, not {most!r}.")
    return budget


class Spending(Tally):
    def __init__(self, budget: Mapping[str, float]) -> None:
        super().__init__()
        self.budget = checked_budget(budget)
        self.pricing: Pricing | None = None
        self._unpriced = Tally()
        """Tokens that came with no cost: from a model, an earlier run of the batch, or Temporal."""
        self._of_finished = Tally()
        self._finished = 0
        self._at_work = 0
        self._queue = asyncio.Lock()
        self._row_ended = asyncio.Event()

    def add(self, used: Usage | ModelReply) -> None:
        super().add(used)
        if (used.counted_cost if isinstance(used, ModelReply) else used.cost) is None:
            self._unpriced.add(used)

    def refusal(self) -> str | None:
        if "cost" in self.budget and self._unpriced.amounts["tokens"] and not self.pricing:
            return (
                "The batch's `cost` budget cannot be kept: a model's reply came with no price. "
                "Use a `tokens` budget instead."
            )
        for name, most in self.budget.items():
            if self._spent(name) >= most:
                return (
                    f"The batch reached its `{name}` budget of {most:,.10g}. "
                    "Run it again with a higher one to go on."
                )
        return None

    @asynccontextmanager
    async def admitted(self) -> AsyncIterator[None]:
        """Waits while the rows at work are likely to use up the rest, so that few are cut short."""
        async with self._queue:
            while self._at_work and self._is_spoken_for():
                self._row_ended.clear()
                await self._row_ended.wait()
            self._at_work += 1
        try:
            yield
        finally:
            self._at_work -= 1
            self._row_ended.set()

    def settle(self, usage: Usage, counted: Tally) -> None:
        """Adds what a row's result shows beyond what was counted: replayed calls, or all on Temporal."""
        if not self.budget and counted.covers(usage):
            return
        rest = Usage(
            input_tokens=max(usage.input_tokens - counted.input_tokens, 0),
            output_tokens=max(usage.output_tokens - counted.output_tokens, 0),
            cost=None if usage.cost is None else max(usage.cost - counted.amounts["cost"], 0),
        )
        self.add(rest)
        if usage.input_tokens or usage.output_tokens or usage.cost:
            cost = counted.amounts["cost"] + (self._price_of(rest) if rest.cost is None else rest.cost)
            self._of_finished.add(usage.model_copy(update={"cost": cost}))
            self._finished += 1

    def _spent(self, name: str) -> float:
        return self.amounts[name] + (self._price_of(self._unpriced) if name == "cost" else 0)

    def _price_of(self, used: Usage | Tally) -> float:
        if self.pricing and (used.input_tokens or used.output_tokens):
            return self.pricing(used.input_tokens, used.output_tokens)
        return 0

    def _is_spoken_for(self) -> bool:
        # Until one row has shown what a row takes, they go one at a time.
        return any(
            not self._finished
            or self._spent(name) + self._at_work * self._of_finished.amounts[name] / self._finished >= most
            for name, most in self.budget.items()
        )


class Meter(Tally):
    """One row's share of the spending."""

    def __init__(self, spending: Spending) -> None:
        super().__init__()
        self.spending = spending
        self.refused_calls = 0


@dataclass(slots=True)
class MeteredPort:
    port: Port
    meter: Meter

    async def perform(self, effect: Effect) -> Outcome:
        meter = self.meter
        if asks_a_model(effect) and (refusal := meter.spending.refusal()):
            meter.refused_calls += 1
            # Like a run's own limit, this is not recorded and no policy takes it over.
            raise Fatal("limit", refusal)
        outcome = await self.port.perform(effect)
        if billed := billed_for(outcome):
            meter.add(billed)
            meter.spending.add(billed)
        return outcome
