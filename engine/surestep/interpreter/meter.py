"""Keeps the limits on `model_calls`, `tokens` and `cost`.

It counts from the journal, and not as a replay goes: one item may need a new call before the replay has
come to what the others spent.
"""

import asyncio
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property

from surestep.interpreter.budget import reached
from surestep.interpreter.effects import Failed, Outcome, Replied, Returned, billed_for
from surestep.interpreter.journal import Journal
from surestep.interpreter.stops import Fatal
from surestep.model import ModelReply

_Call = Callable[[], Awaitable[Outcome]]
_LIMITS_ON_CALLS = frozenset({"model_calls", "tokens", "cost"})


def paid_reply(outcome: Outcome) -> ModelReply | None:
    """What a call to a model, or to one that embeds shots, took."""
    if isinstance(outcome, Returned) and "spent" in outcome.value:
        return ModelReply(**outcome.value["spent"])
    return billed_for(outcome)


def was_made(outcome: Outcome) -> bool:
    """A request for embeddings is not, if another run has made it meanwhile."""
    return not isinstance(outcome, Returned) or "spent" in outcome.value


class PastCalls:
    """Those that a run had paid for before its first new one."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @cached_property
    def by_workflow(self) -> Mapping[str, list[Outcome]]:
        """By the prefix of the keys of each workflow that a call was made within."""
        calls: dict[str, list[Outcome]] = defaultdict(list)
        for key, entry in self._journal.entries.items():
            outcome = entry.outcome
            if entry.kind == "model":
                is_paid = outcome.origin is None and isinstance(outcome, Replied | Failed)
            else:
                # A visit's first try at its shots takes only what is free.
                is_paid = entry.kind == "shots" and ":shots.0" not in key and was_made(outcome)
            if is_paid:
                calls[""].append(outcome)
                end = 0
                while end := key.find("/", end) + 1:
                    calls[key[:end]].append(outcome)
        return calls


class _Pace:
    """Tokens and cost are known only once a call has ended, so each is expected to equal the largest yet."""

    def __init__(self) -> None:
        self.under_way = 0
        self.sized: set[str] = set()
        """The callers that have had a reply. Another's calls may be far larger, so they go one by one."""
        self.sizing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.most_tokens: int | None = None
        self.most_cost = 0.0
        self.queue = asyncio.Lock()
        self.one_ended = asyncio.Event()


class Meter:
    """The run has one, and so has each called workflow with such limits of its own."""

    def __init__(
        self, limits: Mapping[str, float], past: PastCalls, prefix: str = "", parent: "Meter | None" = None
    ) -> None:
        self._limits = limits
        self._past = past
        self._prefix = prefix
        self._parent = parent
        self._pace = _Pace() if "tokens" in limits or "cost" in limits else None
        self._has_counted_past = False
        self._calls = 0
        self._tokens = 0
        self._cost = 0.0
        self._lacks_a_price = False

    def within(self, limits: Mapping[str, float], prefix: str) -> "Meter":
        """For a called workflow."""
        return self if _LIMITS_ON_CALLS.isdisjoint(limits) else Meter(limits, self._past, prefix, self)

    async def pay_for(self, call: _Call, caller: str | None) -> Outcome:
        """Makes a new call once there is room. Calls of one `caller` are alike; with none, it never waits."""
        if not self._has_counted_past:
            self._has_counted_past = True
            for outcome in self._past.by_workflow.get(self._prefix, ()):
                self._calls += 1
                self._count(outcome)
        pace = self._pace
        if pace is None or caller is None:
            return await self._counted(call, caller)
        if caller not in pace.sized:
            async with pace.sizing[caller]:
                if caller not in pace.sized:
                    return await self._paced(pace, call, caller)
        return await self._paced(pace, call, caller)

    async def _paced(self, pace: _Pace, call: _Call, caller: str) -> Outcome:
        async with pace.queue:
            while pace.under_way and self._is_spoken_for(pace):
                pace.one_ended.clear()
                await pace.one_ended.wait()
            pace.under_way += 1
        try:
            outcome = await self._counted(call, caller)
            if paid_reply(outcome):
                pace.sized.add(caller)
            return outcome
        finally:
            pace.under_way -= 1
            pace.one_ended.set()

    async def _counted(self, call: _Call, caller: str | None) -> Outcome:
        self._require_room()
        self._calls += 1
        outcome = await (self._parent.pay_for(call, caller) if self._parent else call())
        if not was_made(outcome):
            self._calls -= 1
        self._count(outcome)
        return outcome

    def _count(self, outcome: Outcome) -> None:
        if not (pace := self._pace) or not (reply := paid_reply(outcome)):
            return
        tokens, cost = reply.input_tokens + reply.output_tokens, round(reply.counted_cost or 0, 12)
        self._tokens += tokens
        # Rounding keeps the sum the same in whatever order the replies came.
        self._cost = round(self._cost + cost, 12)
        self._lacks_a_price |= reply.counted_cost is None and reply.estimated
        pace.most_tokens, pace.most_cost = max(pace.most_tokens or 0, tokens), max(pace.most_cost, cost)

    def _is_spoken_for(self, pace: _Pace) -> bool:
        if pace.most_tokens is None:
            return True
        tokens = self._tokens + pace.under_way * pace.most_tokens
        cost = round(self._cost + pace.under_way * pace.most_cost, 12)
        return tokens >= self._limits.get("tokens", math.inf) or cost >= self._limits.get("cost", math.inf)

    def _require_room(self) -> None:
        limits = self._limits
        for name, spent in ("model_calls", self._calls), ("tokens", self._tokens), ("cost", self._cost):
            if spent >= limits.get(name, math.inf):
                raise reached(name, limits[name], is_called=self._parent is not None)
        if "cost" in limits and self._lacks_a_price:
            raise Fatal(
                "limit",
                "The run's limit `cost` cannot be kept: a model's reply came with no price. "
                "Have the model set `cost` in each reply, or limit `tokens` instead.",
            )
