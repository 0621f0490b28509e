"""The one Temporal workflow, which interprets whatever program it is given.

A run is a chain of executions. It continues as new, with its journal, when its history grows long, and
whenever it stops to wait. So a waiting run has no history to replay, and outlives an upgrade of its workers.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, FailureError

from surestep.events import Event, RunFinished, RunResumed, RunWaiting
from surestep.hosts.temporal.messages import event_to_json
from surestep.hosts.temporal.payloads import MAX_BYTES, Pieces, decode, encode, size
from surestep.hosts.temporal.port import HistoryLimit, WorkflowPort
from surestep.hosts.temporal.state import QUERY, UPDATE, WORKFLOW, Job, Resumption, State
from surestep.interpreter.context import Produced, Run, Visit
from surestep.interpreter.journal import Journal
from surestep.interpreter.loop import interpret
from surestep.interpreter.result import Result, stopped, under_way
from surestep.spec.bundles import unpack
from surestep.telemetry.observer import RunObserver, observer_of
from surestep.values import Json

LONG_HISTORY = HistoryLimit(events=4_000, megabytes=10)
FULL_HISTORY = HistoryLimit(events=48_000, megabytes=40)
"""A server ends an execution at 51,200 events or 50 MiB."""
COMPUTING_SHARE = 2 / 3
"""Of a workflow task's time-out. A task that overran it would be handed out again without end."""


@dataclass(slots=True)
class _EventsOnly:
    """A step may begin on one worker and end on another, so it has no span."""

    observer: RunObserver

    def around(self, visit: Visit, work: Awaitable[Produced]) -> Awaitable[Produced]:
        return work

    def hear(self, visit: Visit, event: type[Event], fields: Mapping[str, Any]) -> None:
        if not workflow.unsafe.is_replaying():
            self.observer.hear(visit, event, fields)


# The sandbox would import and compile everything again for each run, and the interpreter does no I/O.
@workflow.defn(name=WORKFLOW, sandboxed=False, failure_exception_types=[workflow.NondeterminismError])
class RunWorkflow:
    @workflow.init
    def __init__(self, job: RawValue, state: RawValue) -> None:
        """A state that this release can't read fails only the task, which a newer worker can take."""
        self._job = Job.model_validate(decode(job.payload))
        self._state = State.from_json(decode(state.payload))
        self._journal = Journal(self._state.entries, is_durable=True, clock=_clock)
        self._state.entries = self._journal.entries
        self._first_result = self._state.result
        # Such a history may be from 0.1.0, which began all of a step's calls at once.
        self._is_format_1 = self._state.outcomes is not None
        self._room = LONG_HISTORY
        self._port: WorkflowPort | None = None
        self._events: dict[int, list[Event]] = {}
        self._pieces = Pieces()
        self._task_mark = (0, 0)
        self._task_began = 0.0

    @workflow.run
    async def run(self, job: RawValue, state: RawValue) -> RawValue:
        """Gives the last state, or null if even its result is too big and has to be queried."""
        try:
            await self._see_through(job)
        except asyncio.CancelledError:
            self._settle(stopped(self._state.result))
        except FailureError:
            raise
        except Exception as error:
            # Any other exception would have the task retried for ever.
            raise ApplicationError(str(error), type=type(error).__name__) from error
        self._state.closed = True
        workflow.upsert_memo(self._state.memo())
        for last in (self._state, replace(self._state, entries={}, abridged=True)):
            if size(encoded := encode(last.to_json())) <= MAX_BYTES:
                return encoded
        return encode(None)

    @workflow.update(name=UPDATE)
    def resume(self, resumption: RawValue) -> None:
        asked = Resumption.model_validate(decode(resumption.payload))
        self._begin_stretch()
        self._state.settings, self._state.answers = asked.settings, asked.answers

    @resume.validator
    def check_resume(self, resumption: RawValue) -> None:
        asked = Resumption.model_validate(decode(resumption.payload))
        if self._state.running or self._state.closed or asked.after != self._state.stretch:
            raise ApplicationError("The run has moved on.", type="busy")

    @workflow.query(name=QUERY)
    def read(self, topic: list[Json], offset: int, digest: str) -> RawValue:
        return self._pieces.cut(partial(self._look_up, topic), offset, digest)

    def _look_up(self, topic: list[Json]) -> Json:
        match topic:
            case ["effect", key]:
                return self._port and self._port.fetchable.get(key)
            case ["events", stretch, since]:
                return [event_to_json(event) for event in self._events.get(stretch, [])[since:]]
        return self._state.to_json()

    async def _see_through(self, job: RawValue) -> None:
        state = self._state
        # An update that comes with the first task has changed the result by now.
        await state.migrate(self._job, workflow.time(), self._first_result)
        while True:
            if not state.running:
                await self._wait()
            await self._interpret()
            if state.result.status in ("completed", "degraded"):
                return
            if self._room.reached() or not state.running:
                self._continue_as_new_if_it_fits(job)
                if FULL_HISTORY.reached():
                    self._settle(stopped(state.result, _outgrown()))
                    return
                self._room = FULL_HISTORY
                workflow.upsert_memo(state.memo())

    async def _interpret(self) -> None:
        """One pass. If the port cuts it short, the run is still running afterwards."""
        job, state = self._job, self._state
        self._port = WorkflowPort(job, state, self._journal, self._room)
        observer = observer_of(job.name, job.run_id)
        run = Run(
            id=job.run_id,
            program=unpack(job.bundle),
            input=job.input,
            port=self._port,
            journal=self._journal,
            resumed=state.announced or state.stretch > 0,
            answered=state.answers,
            limits=state.settings["limits"],
            paces_calls=not self._is_format_1,
            listener=self._hear,
            observer=_EventsOnly(observer) if observer else None,
        )
        result = await interpret(run)
        if self._port.cut:
            state.result = under_way(result)
        else:
            self._settle(result)

    async def _wait(self) -> None:
        state = self._state
        deadline = min((wait.deadline for wait in state.result.waiting if wait.deadline), default=None)
        while not state.running:
            left = (deadline - workflow.now()).total_seconds() if deadline else None
            if left is not None and left <= 0:
                self._begin_stretch()
                return
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: state.running, timeout=left)

    def _begin_stretch(self) -> None:
        state = self._state
        state.stretch += 1
        state.announced = False
        state.result = under_way(state.result)
        workflow.upsert_memo(state.memo())

    def _settle(self, result: Result) -> None:
        self._state.result, self._state.answers = result, {}
        self._tell(
            (RunWaiting if result.waiting else RunFinished)(
                run_id=result.run_id, at=workflow.now(), result=result
            )
        )

    def _continue_as_new_if_it_fits(self, job: RawValue) -> None:
        state = encode(self._state.to_json())
        if size(job, state) <= MAX_BYTES:
            workflow.continue_as_new(args=[job, state], memo=self._state.memo())

    def _hear(self, event: Event) -> None:
        self._limit_computing()
        # A stretch may take several passes, and is told as one.
        repeated = isinstance(event, RunResumed) and self._state.announced
        self._state.announced = True
        if not repeated and not isinstance(event, RunWaiting | RunFinished):
            self._tell(event)

    def _tell(self, event: Event) -> None:
        self._events.setdefault(self._state.stretch, []).append(event)

    def _limit_computing(self) -> None:
        """It reads a real clock, which is safe here: all that it can decide is to end the run for good."""
        mark, allowed = (workflow.time_ns(), threading.get_ident()), workflow.info().task_timeout
        seconds = allowed.total_seconds() * COMPUTING_SHARE
        if mark != self._task_mark:
            self._task_mark, self._task_began = mark, time.thread_time()
        elif time.thread_time() - self._task_began > seconds and not workflow.unsafe.is_replaying():
            raise ApplicationError(
                f"It computed for over {seconds:.0f} s between two calls, too near Temporal's workflow task "
                "time-out. Raise SURESTEP_TEMPORAL_TIMEOUT, or move the work into a tool."
            )


def _clock() -> float:
    """A stopped worker leaves its runs to the garbage collector, which ends their steps outside Temporal."""
    return workflow.time() if workflow.in_workflow() else 0


def _outgrown() -> str:
    return (
        f"The run reached Temporal's history limit ({FULL_HISTORY.events:,} events or "
        f"{FULL_HISTORY.megabytes} MB), and its journal is over the payload limit ({MAX_BYTES:,} bytes) for "
        "moving to a fresh history. It cannot go on: split the work into several runs, or use a store."
    )
