"""Staying with a run until it ends or waits: passing on its events, and noticing when nobody works on it."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from temporalio.api.enums.v1 import PendingActivityState, PendingWorkflowTaskState
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from surestep.errors import StoreError
from surestep.events import Event, RunFinished
from surestep.hosts.temporal.messages import event_from_json
from surestep.hosts.temporal.reading import Ending, Execution, closing_event, ending, query
from surestep.hosts.temporal.state import MEMO, State

HINT_SECONDS = 5
FAILED_TASKS = 5
_HINT_INTERVAL = 60
_LISTENING, _WAITING = (0.25, 2.0), (2.0, 30.0)
"""The first and the longest delay between looks. A run's end is seen at once either way."""
_NO_ANSWER = (RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.FAILED_PRECONDITION, RPCStatusCode.CANCELLED)
_TOO_BUSY = (RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.RESOURCE_EXHAUSTED, RPCStatusCode.CANCELLED)
_BUSY_TRIES = 10

T = TypeVar("T")
_log = logging.getLogger("surestep")


class WorkerHint:
    """One for a host, so that a batch of runs says it once."""

    def __init__(self, address: str, task_queue: str) -> None:
        self._text = (
            f"No worker has taken the work up for {HINT_SECONDS} s; still waiting. "
            f"Start one with: surestep worker --temporal {address} --task-queue {task_queue}"
        )
        self._given = -math.inf

    def give(self) -> None:
        if time.monotonic() - self._given > _HINT_INTERVAL:
            self._given = time.monotonic()
            _log.warning(self._text)

    async def if_slow(self, needing_a_worker: Awaitable[T]) -> T:
        timer = asyncio.get_running_loop().call_later(HINT_SECONDS, self.give)
        try:
            return await needing_a_worker
        finally:
            timer.cancel()


class Follower:
    def __init__(
        self, client: Client, hint: WorkerHint, stretch: int, listener: Callable[[Event], object] | None
    ) -> None:
        self._client = client
        self._hint = hint
        self._stretch = stretch
        self._listener = listener
        self._heard = 0
        self._idle_since: tuple[object, float] = (None, 0.0)

    async def follow(self, execution: Execution, to_the_close: bool = False) -> State:
        """Gives the state at the end of the stretch, or else at the end of the whole chain."""
        while True:
            self._heard = 0
            end = await self._watch(execution, to_the_close)
            if not end.abrupt:
                await self._pass_on_events(execution)
            elif self._listener:
                self._listener(RunFinished(run_id=end.state.result.run_id, result=end.state.result))
            if end.successor is None or not (end.state.running or to_the_close):
                return end.state
            execution = self._client.get_workflow_handle(execution.id, run_id=end.successor)

    async def _watch(self, execution: Execution, to_the_close: bool) -> Ending:
        closing = asyncio.create_task(_patiently(partial(closing_event, execution)))
        first, longest = _LISTENING if self._listener else _WAITING
        delay = first
        try:
            while not (await asyncio.wait([closing], timeout=delay))[0]:
                if await self._has_stopped(execution) and not to_the_close:
                    # Its journal was too big to carry, so it waits in the same execution.
                    state = State.from_json(await self._hint.if_slow(query(execution, "state")))
                    if not state.running:
                        return Ending(state)
                news = await self._pass_on_events(execution)
                delay = first if news else min(delay * 2, longest)
            return await self._hint.if_slow(ending(execution, closing.result()))
        finally:
            if not closing.cancel():
                closing.exception()

    async def _has_stopped(self, execution: Execution) -> bool:
        description = await _patiently(execution.describe)
        raw = description.raw_description
        task = raw.pending_workflow_task
        if task.attempt > FAILED_TASKS:
            raise StoreError(
                f"Workers have failed {FAILED_TASKS} times to advance `{execution.id}`, and Temporal keeps "
                "trying. Their logs say why. If they are overloaded, add one."
            )
        untaken = [
            (pending.activity_id, pending.attempt)
            for pending in raw.pending_activities
            if pending.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
        ]
        if task.state == PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED:
            self._note_idle(description.history_length)
        elif untaken and len(untaken) == len(raw.pending_activities):
            self._note_idle(untaken)
        memo = await description.memo_value(MEMO)
        return (
            description.status == WorkflowExecutionStatus.RUNNING
            and memo["status"] != "running"
            and memo["stretch"] >= self._stretch
        )

    def _note_idle(self, work: object) -> None:
        if work != self._idle_since[0]:
            self._idle_since = (work, time.monotonic())
        elif time.monotonic() - self._idle_since[1] >= HINT_SECONDS:
            self._hint.give()

    async def _pass_on_events(self, execution: Execution) -> bool:
        if self._listener is None:
            return False
        try:
            told = await self._hint.if_slow(query(execution, "events", self._stretch, self._heard))
        except RPCError as error:
            # The run does not depend on being heard, and the next look asks again.
            if error.status not in _NO_ANSWER:
                raise
            self._hint.give()
            return False
        self._heard += len(told)
        for event in told:
            self._listener(event_from_json(event))
        return bool(told)


async def _patiently(read: Callable[[], Awaitable[T]]) -> T:
    """A server that is only slow must not part a caller from its run."""
    for _ in range(_BUSY_TRIES - 1):
        try:
            return await read()
        except RPCError as error:
            if error.status not in _TOO_BUSY:
                raise
        await asyncio.sleep(1)
    return await read()
