"""What a whole batch has used, against its budget."""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from surestep.errors import UsageError
from surestep.run.effects import Effect, ModelCall, Outcome, Port, Replied
from surestep.run.model import ModelReply
from surestep.run.result import Usage
from surestep.run.stops import Fatal


def total(first: Usage, second: Usage) -> Usage:
    """The cost is known only if it is for each part that used tokens."""
    costs = [part.cost for part in (first, second) if part.input_tokens or part.output_tokens or part.cost]
    return Usage(
        model_calls=first.model_calls + second.model_calls,
        input_tokens=first.input_tokens + second.input_tokens,
        output_tokens=first.output_tokens + second.output_tokens,
        cost=round(sum(filter(None, costs)), 12) if costs and None not in costs else None,
    )


class Tally:
    def __init__(self) -> None:
        self.amounts = {"tokens": 0.0, "cost": 0.0}

    def add(self, used: Usage | ModelReply) -> None:
        self.amounts["tokens"] += used.input_tokens + used.output_tokens
        self.amounts["cost"] = round(self.amounts["cost"] + (used.cost or 0), 12)


class Spending(Tally):
    def __init__(self, budget: Mapping[str, float]) -> None:
        super().__init__()
        for name, most in budget.items():
            if name not in self.amounts:
                raise UsageError(f"A budget is for `tokens` or `cost`, not `{name}`.")
            if isinstance(most, bool) or not isinstance(most, int | float) or not 0 <= most < math.inf:
                raise UsageError(f"The budget for `{name}` must be a number from 0 up, not {most!r}.")
        self.budget = budget
        self._of_finished = Tally()
        self._finished = 0
        self._at_work = 0
        self._queue = asyncio.Lock()
        self._row_ended = asyncio.Event()

    def refusal(self) -> str | None:
        for name, most in self.budget.items():
            if self.amounts[name] >= most:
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
        whole = Tally()
        whole.add(usage)
        for name, amount in whole.amounts.items():
            self.amounts[name] = round(self.amounts[name] + max(amount - counted.amounts[name], 0), 12)
        if any(whole.amounts.values()):
            self._of_finished.add(usage)
            self._finished += 1

    def _is_spoken_for(self) -> bool:
        # Until one row has shown what a row takes, they go one at a time.
        return any(
            not self._finished
            or self.amounts[name] + self._at_work * self._of_finished.amounts[name] / self._finished >= most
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
        if isinstance(effect, ModelCall) and (refusal := meter.spending.refusal()):
            meter.refused_calls += 1
            # Like a run's own limit, this is not recorded and no policy takes it over.
            raise Fatal("limit", refusal)
        outcome = await self.port.perform(effect)
        if isinstance(outcome, Replied):
            meter.add(outcome.reply)
            meter.spending.add(outcome.reply)
        return outcome
