"""A run gone over again from its journal, with no effect performed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from surestep.events import Event, RunFinished, RunWaiting
from surestep.interpreter.context import Inspector, Run
from surestep.interpreter.effects import Effect, Outcome, Question, Unanswered, Wait
from surestep.interpreter.journal import Entry, Journal
from surestep.interpreter.loop import interpret
from surestep.interpreter.result import Result
from surestep.interpreter.stops import Suspended
from surestep.spec.compiled import Program
from surestep.values import Json

Listener = Callable[[Event], object]


@dataclass(frozen=True, slots=True)
class RunRecord:
    """All that a host keeps of a run."""

    program: Program
    input: Json
    limits: Mapping[str, float]
    entries: Mapping[str, Entry]
    result: Result


async def retell(record: RunRecord, listener: Listener, inspector: Inspector | None = None) -> None:
    """Tells the run's events so far, with their own times. None is kept, as requests can be large."""
    result = record.result

    def hear(event: Event) -> None:
        if not isinstance(event, RunWaiting | RunFinished):
            listener(event)
        elif result.status != "running":
            last = RunWaiting if result.waiting else RunFinished
            listener(last(run_id=result.run_id, at=event.at, result=result))

    await replay(
        record, Journal(record.entries, is_durable=True), hear, shares_loop=True, inspector=inspector
    )


async def replay(
    record: RunRecord,
    journal: Journal,
    listener: Listener | None,
    shares_loop: bool,
    inspector: Inspector | None = None,
    on_question: Callable[[Question], object] | None = None,
) -> Result:
    run = Run(
        id=record.result.run_id,
        program=record.program,
        input=record.input,
        port=_ClosedPort(),
        journal=journal,
        resumed=True,
        ready=True,
        limits=record.limits,
        listener=listener,
        retell=True,
        inspector=inspector,
        on_question=on_question,
        slice_ends=0 if shares_loop else math.inf,
    )
    return await interpret(run)


class _ClosedPort:
    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Wait):
            return Unanswered("pending")
        raise Suspended([])
