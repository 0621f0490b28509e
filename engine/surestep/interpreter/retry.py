"""The only layer that retries."""

import random
from collections.abc import Awaitable, Callable

from surestep.errors import TRANSIENT
from surestep.events import CallRetried
from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Failed, Outcome, Pause
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Errored

FIRST_DELAY = 0.5
LONGEST_DELAY = 30.0
LONGEST_RETRY_AFTER = 300.0


async def with_retries(
    visit: Visit, key: Key, retries: int, call: Callable[[Key], Awaitable[Outcome]]
) -> Outcome:
    """Calls under a new key for each attempt. Raises `Errored` when none is left, or none would help."""
    keys: list[Key] = []
    attempt = 0
    while True:
        attempt_key = key.attempt(attempt)
        outcome = await call(attempt_key)
        if not isinstance(outcome, Failed) or outcome.refused:
            return outcome
        keys.append(attempt_key)
        attempt += 1
        if outcome.kind not in TRANSIENT or attempt > retries:
            raise Errored(outcome.kind, outcome.message, keys)
        if (outcome.retry_after or 0) > LONGEST_RETRY_AFTER:
            message = f"{outcome.message} It asks for a wait of {outcome.retry_after:,.0f} seconds."
            raise Errored(outcome.kind, message, keys)
        delay = _delay(attempt, outcome.retry_after, seed=visit.frame.run.id + attempt_key.text)
        visit.emit(CallRetried, attempt=attempt, delay=delay, error=outcome.message)
        keys.append(attempt_key.then("pause"))
        await visit.perform(Pause(keys[-1], delay))


def _delay(attempt: int, retry_after: float | None, seed: str) -> float:
    # Seeded, so that runs spread out while each stays deterministic.
    jitter = random.Random(seed).random()
    if retry_after is not None:
        return round(retry_after * (1 + jitter / 10), 3)
    return round(min(FIRST_DELAY * 2.0 ** min(attempt - 1, 10), LONGEST_DELAY) * (1 + jitter) / 2, 3)
