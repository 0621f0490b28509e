"""One stretch of a run: from its start, or from where it stopped, until it ends or waits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from surestep.errors import UsageError
from surestep.live.port import Answers, LivePort
from surestep.run.context import Run
from surestep.run.effects import Effect, Outcome
from surestep.run.events import Event, RunFinished, RunWaiting
from surestep.run.interpreter import admit_input, interpret
from surestep.run.journal import Journal
from surestep.run.result import Result
from surestep.run.stops import Suspended
from surestep.runner.hosts import Reply
from surestep.runner.options import Options, check_options, checked_run_id
from surestep.spec.compiled import Program
from surestep.values import Json


@dataclass(frozen=True, slots=True)
class Continuation:
    """What a result carries, so that its run can go on without a store."""

    program: Program
    input: Json
    journal: Journal
    options: Options


def continuation_of(result: Result) -> Continuation | None:
    return getattr(result, "_continuation", None)


async def start_in_memory(
    program: Program, input: object, options: Options, run_id: str | None = None
) -> Result:
    check_options(program, options)
    return await execute(
        program, admit_input(program.flow, input), options, checked_run_id(run_id), Journal()
    )


async def resume_in_memory(result: Result, options: Options, reply: Reply) -> Result:
    """The earlier result is left as it was, so it can be resumed again."""
    earlier = continuation_of(result)
    if earlier is None:
        raise UsageError("To resume, pass the very result that the run gave, or its id and `store=`.")
    check_options(earlier.program, options)
    journal, answers = Journal(earlier.journal.outcomes), reply.addressed(result)
    return await execute(
        earlier.program, earlier.input, options, result.run_id, journal, answers, bool(result.waiting)
    )


async def execute(
    program: Program,
    input: Json,
    options: Options,
    run_id: str,
    journal: Journal,
    answers: Answers | None = None,
    waited: bool = False,
) -> Result:
    """`answers` is None for a run's first stretch, and may be empty for a later one."""
    live = LivePort(program, options.model, options.api_base, options.tools, answers, options.mode)
    run = Run(
        id=run_id,
        program=program,
        input=input,
        port=options.intercept(live) if options.intercept else live,
        journal=journal,
        resumed=answers is not None,
        waited=waited,
        limits=options.limits,
        on_response=options.on_response,
        output_models=options.output_models,
        listener=options.on_event,
        stream_all_text=options.stream_all_text,
    )
    try:
        result = await interpret(run)
    finally:
        await live.aclose()
    object.__setattr__(result, "_continuation", Continuation(program, input, journal, options))
    return result


class _ClosedPort:
    async def perform(self, effect: Effect) -> Outcome:
        raise Suspended([])


async def retell(
    program: Program,
    input: Json,
    limits: Mapping[str, float],
    outcomes: Mapping[str, Outcome],
    result: Result,
) -> list[Event]:
    """A saved run's events, with no effect performed. Their `at` is the time of the retelling."""
    events: list[Event] = []
    run = Run(
        id=result.run_id,
        program=program,
        input=input,
        port=_ClosedPort(),
        journal=Journal(outcomes),
        resumed=True,
        limits={**limits, "seconds": math.inf},
        listener=events.append,
        retell=True,
    )
    await interpret(run)
    events.pop()
    if result.status != "running":
        events.append((RunWaiting if result.waiting else RunFinished)(run_id=result.run_id, result=result))
    return events
