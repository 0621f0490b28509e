"""What a search has spent, as a share of its budget, and the gate that keeps it under that.

Each reply counts once, whether it is new or reused. So the same command comes to the same decisions, and a
search that was stopped has no more to spend than one that was not.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

from surestep.batch.readiness import require_prices
from surestep.batch.spending import Pricing, Tally, checked_budget
from surestep.hosts.options import Options
from surestep.hosts.replay import RunRecord
from surestep.interpreter.effects import Effect, ModelCall, Outcome, Port, ShotPick, asks_a_model, billed_for
from surestep.interpreter.meter import paid_reply
from surestep.interpreter.stops import Fatal
from surestep.model import ModelReply
from surestep.spec.compiled import Program

_HEADROOM = 2
"""A call goes out only if one so many times the largest of its step would fit."""
_BYTES_PER_TOKEN = 3
_FIRST_REPLY_TOKENS = 32


@dataclass(frozen=True, slots=True)
class Call:
    tokens: int
    cost: float | None
    share: float


Calls = dict[str, Call]
"""By where each reply was first journaled."""


@dataclass(slots=True)
class _Largest:
    """Of one step's calls so far."""

    input_tokens: int = 0
    output_tokens: int = 0
    tokens_per_byte: float = 0
    share: float = 0


class Budget:
    def __init__(self, limits: Mapping[str, float]) -> None:
        self.limits = checked_budget(limits)
        self.spent = 0.0
        self.ceiling = 1.0
        """The share past which no call goes out."""
        self.refusals = 0
        self.paid = Tally()
        """By this process."""
        self.new_calls = 0
        self.calls: Calls = {}
        self._prices: dict[Program, Pricing | None] = {}
        self._largest: dict[tuple[str, str], _Largest] = {}
        self._answered: set[tuple[Program, str]] = set()
        self._open: list[tuple[tuple[Program, str], float]] = []
        self._last_embedding = 0.0
        self._changed = asyncio.Event()

    def admit(self, program: Program, options: Options) -> None:
        """Refuses a workflow whose cost could not be counted."""
        if "cost" in self.limits:
            self._prices[program] = require_prices(program, options)

    def guard(self, program: Program, port: Port) -> Port:
        return _GuardedPort(port, program, self)

    def settle(self, program: Program, record: RunRecord) -> Calls:
        """Adds the replies that the run took from runs outside this search, and gives all of its calls."""
        calls = {}
        for key, entry in record.entries.items():
            if billed := billed_for(outcome := entry.outcome):
                origin = outcome.origin or f"{record.result.run_id} {key}"
                calls[origin] = call = self._learn(program, key, billed)
                if outcome.origin and origin not in self.calls:
                    self.spent += call.share
        self.calls |= calls
        self.settle_embeddings(program, record, is_new=True)
        return calls

    def settle_embeddings(self, program: Program, record: RunRecord, is_new: bool) -> None:
        """They are kept apart from the journal, so only the run that first needed them shows their cost."""
        for key, entry in record.entries.items():
            origin = f"{record.result.run_id} {key}"
            if entry.kind == "shots" and (reply := paid_reply(entry.outcome)) and origin not in self.calls:
                self.calls[origin] = call = self._call(program, reply)
                self.spent += 0 if is_new else call.share

    def count(self, program: Program, call: ModelCall | ShotPick, reply: ModelReply) -> None:
        self.spent += (share := self._call(program, reply).share)
        self.paid.add(reply)
        self.new_calls += 1
        if isinstance(call, ShotPick):
            self._last_embedding = share
            return
        self._learn(program, call.key.text, reply)
        largest = self._largest_of(program, call.key.text)
        largest.tokens_per_byte = max(largest.tokens_per_byte, reply.input_tokens / _size(call))
        self._answered.add((program, call.step.id))

    @asynccontextmanager
    async def room_for(self, program: Program, call: ModelCall | ShotPick) -> AsyncIterator[None]:
        """Waits while calls at work may use up the rest. A contender's first call of a step goes alone."""
        kind = program, call.step.id
        while True:
            bound = self._bound(program, call)
            fits = self.spent + bound + sum(share for _, share in self._open) <= self.ceiling
            must_wait = self.limits and kind not in self._answered and kind in dict(self._open)
            if fits and not must_wait:
                break
            if not self._open:
                self.refusals += 1
                # Like a run's own limit, this is not recorded and no policy takes it over.
                raise Fatal("limit", "The search has reached its budget.")
            self._changed.clear()
            await self._changed.wait()
        self._open.append((kind, bound))
        try:
            yield
        finally:
            self._open.remove((kind, bound))
            self._changed.set()

    def _bound(self, program: Program, call: ModelCall | ShotPick) -> float:
        if isinstance(call, ShotPick):
            return _HEADROOM * self._last_embedding
        largest, size = self._largest_of(program, call.key.text), _size(call)
        if not largest.input_tokens:
            return self._share(program, size // _BYTES_PER_TOKEN, _FIRST_REPLY_TOKENS, None)
        read = max(largest.input_tokens, math.ceil(min(largest.tokens_per_byte, 1) * size))
        known = 0 if self._prices.get(program) else largest.share
        return _HEADROOM * max(self._share(program, read, largest.output_tokens, None), known)

    def _learn(self, program: Program, key: str, reply: ModelReply) -> Call:
        call, largest = self._call(program, reply), self._largest_of(program, key)
        largest.input_tokens = max(largest.input_tokens, reply.input_tokens)
        largest.output_tokens = max(largest.output_tokens, reply.output_tokens)
        largest.share = max(largest.share, call.share)
        return call

    def _call(self, program: Program, reply: ModelReply) -> Call:
        share = self._share(program, reply.input_tokens, reply.output_tokens, reply.counted_cost)
        return Call(reply.input_tokens + reply.output_tokens, reply.cost, share)

    def _largest_of(self, program: Program, key: str) -> _Largest:
        return self._largest.setdefault((program.flow.name, key.partition(".")[0]), _Largest())

    def _share(self, program: Program, read: int, written: int, cost: float | None) -> float:
        """Of the limit of which it takes the most."""
        if cost is None:
            pricing = self._prices.get(program)
            cost = pricing(read, written) if pricing else 0
        used = {"tokens": read + written, "cost": cost}
        return max(
            (used[name] / most if most else math.inf for name, most in self.limits.items() if used[name]),
            default=0,
        )


def _size(call: ModelCall) -> int:
    return sum(len(message.text.encode(errors="replace")) for message in call.messages) + 1


@dataclass(slots=True)
class _GuardedPort:
    port: Port
    program: Program
    budget: Budget

    async def perform(self, effect: Effect) -> Outcome:
        if not (isinstance(effect, ModelCall | ShotPick) and asks_a_model(effect)):
            return await self.port.perform(effect)
        async with self.budget.room_for(self.program, effect):
            outcome = await self.port.perform(effect)
            if reply := paid_reply(outcome):
                self.budget.count(self.program, effect, reply)
        return outcome
