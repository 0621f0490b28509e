"""A run gone over again from its journal, with no effect performed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from surestep.interpreter.context import Run
from surestep.interpreter.effects import Effect, Outcome, Unanswered, Wait
from surestep.interpreter.events import Event, RunFinished, RunWaiting
from surestep.interpreter.journal import Journal
from surestep.interpreter.loop import interpret
from surestep.interpreter.result import Result
from surestep.interpreter.stops import Suspended
from surestep.spec.compiled import Program
from surestep.values import Json


@dataclass(frozen=True, slots=True)
class RunRecord:
    """All that a host keeps of a run."""

    program: Program
    input: Json
    limits: Mapping[str, float]
    outcomes: Mapping[str, Outcome]
    result: Result


async def retell(record: RunRecord) -> list[Event]:
    """The run's events so far. Their `at` is the time of the retelling."""
    events: list[Event] = []
    await _replay(record, events.append, hears_answers=True)
    events.pop()
    result = record.result
    if result.status != "running":
        events.append((RunWaiting if result.waiting else RunFinished)(run_id=result.run_id, result=result))
    return events


async def first_waits(record: RunRecord) -> set[str]:
    """The ids of the waits that the run comes to before any wait has ended."""
    return {wait.id for wait in (await _replay(record, None, hears_answers=False)).waiting}


class _ClosedPort:
    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Wait):
            return Unanswered("pending")
        raise Suspended([])


async def _replay(
    record: RunRecord, listener: Callable[[Event], object] | None, hears_answers: bool
) -> Result:
    run = Run(
        id=record.result.run_id,
        program=record.program,
        input=record.input,
        port=_ClosedPort(),
        journal=Journal(record.outcomes),
        resumed=True,
        ready=True,
        limits=record.limits,
        listener=listener,
        retell=True,
        hears_answers=hears_answers,
    )
    return await interpret(run)
