"""The port inside a workflow: calls are activities, pauses are timers, and the clock is the workflow's."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError

from surestep.hosts.temporal.messages import WorkerEffect, effect_to_json
from surestep.hosts.temporal.payloads import decode, encode, size
from surestep.hosts.temporal.state import ACTIVITY, Job, State
from surestep.interpreter.at_most_once import last_start
from surestep.interpreter.effects import (
    ClockReading,
    Effect,
    Failed,
    Outcome,
    Pause,
    Preflight,
    Returned,
    ToolUse,
    Wait,
    answer_to,
)
from surestep.interpreter.journal import Journal, decode_outcome
from surestep.interpreter.stops import Fatal
from surestep.values import Json

MAX_IN_FLIGHT = 200
"""A server allows 2,000 pending activities, and 4 MiB for all that one workflow task schedules."""
INLINE_BYTES = 8_000
"""A larger effect is fetched by query, so a long chat does not fill the history with copies of itself."""
DELIVERIES = 5
_NO_DEADLINE = timedelta(days=365)
"""Time-outs are the live port's. Only a missing heartbeat ends an activity."""


class HistoryLimit:
    def __init__(self, events: int, megabytes: float) -> None:
        self.events = events
        self.megabytes = megabytes

    def reached(self) -> bool:
        info = workflow.info()
        return (
            info.get_current_history_length() >= self.events
            or info.get_current_history_size() >= self.megabytes * 1_000_000
        )


class WorkflowPort:
    """For one pass of the interpreter.

    It can cut the pass short, the way a limit does: calls under way finish, and no more start.
    The next pass replays the journal and goes on.
    """

    def __init__(self, job: Job, state: State, journal: Journal, room: HistoryLimit) -> None:
        self.cut = False
        self.fetchable: dict[str, Json] = {}
        self._job = job
        self._state = state
        self._journal = journal
        self._room = room
        self._slots = asyncio.Semaphore(MAX_IN_FLIGHT)

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Wait):
            return answer_to(effect, self._state.answers, workflow.now())
        if isinstance(effect, ClockReading):
            return Returned(workflow.now().isoformat())
        async with self._slots:
            if self.cut or self._room.reached():
                # A tool that was never sent to a worker must not look interrupted.
                self._journal.forget([last_start(self._journal, effect.key)])
                raise self._cut_short()
            if isinstance(effect, Pause):
                await asyncio.sleep(effect.seconds)
                return Returned()
            return await self._on_a_worker(effect)

    async def _on_a_worker(self, effect: WorkerEffect) -> Outcome:
        once = isinstance(effect, ToolUse) and not effect.tool.idempotent
        order = {"key": effect.key.text, "digest": self._job.digest, "settings": self._state.settings}
        sent = effect_to_json(effect)
        payload = encode({**order, "effect": sent})
        if size(payload) > INLINE_BYTES:
            payload, self.fetchable[effect.key.text] = encode(order), sent
        activity = workflow.start_activity(
            ACTIVITY,
            payload,
            result_type=RawValue,
            summary=effect.key.text[-200:],
            start_to_close_timeout=_NO_DEADLINE,
            heartbeat_timeout=workflow.info().task_timeout,
            retry_policy=RetryPolicy(maximum_attempts=1 if once else DELIVERIES),
        )
        try:
            # Unshielded, the SDK would turn a cancellation into an error, or swallow it.
            done: RawValue = await asyncio.shield(activity)
        except asyncio.CancelledError:
            activity.cancel()
            raise
        except ActivityError as error:
            if once:
                # Its start is on record with no outcome, so the next pass asks a person.
                raise self._cut_short() from None
            what = "check" if isinstance(effect, Preflight) else "call"
            return Failed("outage", f"No worker finished this {what} in {DELIVERIES} tries: {error.cause}")
        finally:
            self.fetchable.pop(effect.key.text, None)
        return decode_outcome(decode(done.payload))

    def _cut_short(self) -> Fatal:
        self.cut = True
        return Fatal("limit", "The pass was cut short.")
