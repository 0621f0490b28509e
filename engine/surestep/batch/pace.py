"""When the next request may go. It only delays: whether to try again is the interpreter's decision."""

import asyncio
import math
from dataclasses import dataclass

from surestep.errors import UsageError
from surestep.run.effects import Effect, Failed, ModelCall, Outcome, Port, Replied
from surestep.run.retry import LONGEST_RETRY_AFTER

DEFAULT_HOLD = 1.0
FIRST_GAP = 0.05
LONGEST_GAP = 2.0
_EASING = 0.97
_NEGLIGIBLE_GAP = 0.001


class Pace:
    """Shared by all rows.

    A 429 holds every request back for as long as it asks. They then go on with a gap between them, which
    doubles with each further 429 and shrinks with each reply, so that they don't all hit the limit again.
    """

    def __init__(self, requests_per_minute: float | None = None) -> None:
        if requests_per_minute is not None and not 0 < requests_per_minute < math.inf:
            raise UsageError(f"Requests a minute must be a number above 0, not {requests_per_minute!r}.")
        self._least_gap = 60 / requests_per_minute if requests_per_minute else 0.0
        self._gap = 0.0
        self._next_turn = -math.inf
        self._slowed_at = -math.inf
        self._queue = asyncio.Lock()

    async def take_turn(self) -> float:
        """Gives the time at which the turn came."""
        clock = asyncio.get_running_loop().time
        async with self._queue:
            while (now := clock()) < self._next_turn:
                await asyncio.sleep(self._next_turn - now)
            self._next_turn = now + max(self._gap, self._least_gap)
        return now

    def observe(self, outcome: Outcome, sent_at: float) -> None:
        if isinstance(outcome, Replied):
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
        if not isinstance(effect, ModelCall):
            return await self.port.perform(effect)
        sent_at = await self.pace.take_turn()
        outcome = await self.port.perform(effect)
        self.pace.observe(outcome, sent_at)
        return outcome
