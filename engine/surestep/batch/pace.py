"""When the next request may go. It only delays: whether to try again is the interpreter's decision."""

import asyncio
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from surestep.errors import UsageError
from surestep.interpreter.effects import Effect, Failed, Outcome, Port, Replied, asks_a_model
from surestep.interpreter.retry import LONGEST_RETRY_AFTER

DEFAULT_HOLD = 1.0
FIRST_GAP = 0.05
LONGEST_GAP = 2.0
_EASING = 0.97
_NEGLIGIBLE_GAP = 0.001
_SPREAD = 0.6


class Pace:
    """Shared by all rows.

    A 429 holds every request back for as long as it asks. They then go on with a gap between them, which
    doubles with each further 429 and shrinks with each reply, so that they don't all hit the limit again.

    Requests are also spread over part of the time that a reply takes. In a bunch, each would wait for the
    others' share of the processor, and they would all come back as a bunch again.
    """

    def __init__(self, requests_per_minute: float | None = None) -> None:
        if requests_per_minute is not None and not 0 < requests_per_minute < math.inf:
            raise UsageError(f"Requests a minute must be a number above 0, not {requests_per_minute!r}.")
        self._least_gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._gap = 0.0
        self._next_turn = -math.inf
        self._slowed_at = -math.inf
        self._queue = asyncio.Lock()
        self._open = self._most_open = 0
        self._quickest: float | None = None

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Around a request, from its wait for a turn to its end, however it ends."""
        self._open += 1
        self._most_open = max(self._most_open, self._open)
        try:
            yield
        finally:
            self._open -= 1

    async def take_turn(self) -> float:
        """Gives the time at which the turn came."""
        clock = asyncio.get_running_loop().time
        async with self._queue:
            while (now := clock()) < self._next_turn:
                await asyncio.sleep(self._next_turn - now)
            spread = _SPREAD * (self._quickest or 0) / self._most_open
            self._next_turn = now + max(self._gap, self._least_gap, spread if spread > _NEGLIGIBLE_GAP else 0)
        return now

    def observe(self, outcome: Outcome, sent_at: float) -> None:
        if isinstance(outcome, Replied):
            taken = asyncio.get_running_loop().time() - sent_at
            self._quickest = taken if self._quickest is None else min(self._quickest, taken)
            self._gap = self._gap * _EASING if self._gap > _NEGLIGIBLE_GAP else 0.0
        elif isinstance(outcome, Failed) and outcome.kind == "rate_limit":
            now, asked = asyncio.get_running_loop().time(), outcome.retry_after
            hold = DEFAULT_HOLD if asked is None or asked > LONGEST_RETRY_AFTER else asked
            self._next_turn = max(self._next_turn, now + hold)
            # Requests that were already on their way say nothing about the new pace.
            if sent_at > self._slowed_at:
                self._gap = min(max(2 * self._gap, 2 * self._least_gap, FIRST_GAP), LONGEST_GAP)
                self._slowed_at = now


@dataclass(slots=True)
class PacedPort:
    port: Port
    pace: Pace

    async def perform(self, effect: Effect) -> Outcome:
        if not asks_a_model(effect):
            return await self.port.perform(effect)
        with self.pace.counting():
            sent_at = await self.pace.take_turn()
            outcome = await self.port.perform(effect)
        self.pace.observe(outcome, sent_at)
        return outcome
