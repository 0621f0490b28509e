"""Runs that are kept in this process alone."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from surestep.errors import RunBusyError, UnknownRunError
from surestep.events import RunFinished
from surestep.hosts.answers import SILENCE, Reply
from surestep.hosts.options import Options, Reuse, check_options, checked_run_id
from surestep.hosts.projects import require_same_workflow
from surestep.hosts.replay import RunRecord
from surestep.hosts.reruns import check_reuse, followed_by, next_rerun
from surestep.hosts.session import execute
from surestep.interpreter.journal import Entry, Journal
from surestep.interpreter.loop import admit_input
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program
from surestep.values import Json


@dataclass(slots=True)
class MemoryRun:
    """All results of the run share it, so an earlier one can't be used to do anything twice."""

    program: Program
    input: Json
    journal: Journal
    family: dict[str, Journal] = field(default_factory=dict)
    """The journals of the first run on this input and of its reruns, by id. They all share it."""
    latest: Result | None = None
    """None while there is only the first result, which would otherwise hold itself in a circle."""
    claim: threading.Lock = field(default_factory=threading.Lock)

    def settle(self, result: Result) -> None:
        self.latest = result

    async def entries_of(self, run_id: str) -> Mapping[str, Entry] | None:
        return self.family[run_id].entries if run_id in self.family else None

    def record(self, result: Result, options: Options) -> RunRecord:
        return RunRecord(
            self.program, self.input, options.limits, self.journal.entries, self.latest or result
        )


@dataclass(slots=True)
class Continuation:
    """What a result carries, so that `resume` needs nothing else."""

    options: Options
    home: MemoryRun | str
    """The run itself, or the path of its store."""

    def attach(self, result: Result) -> Result:
        object.__setattr__(result, "_continuation", self)
        return result


def continuation_of(result: Result) -> Continuation | None:
    return getattr(result, "_continuation", None)


async def start_in_memory(
    program: Program,
    input: object,
    options: Options,
    run_id: str | None = None,
    on_interrupt: Callable[[Result], object] = lambda result: None,
) -> Result:
    check_options(program, options)
    run = MemoryRun(program, admit_input(program.flow, input), Journal())
    return await _begin(run, options, checked_run_id(run_id), on_interrupt)


async def rerun_in_memory(
    program: Program, earlier: MemoryRun, run_id: str, options: Options, reuse: Reuse
) -> Result:
    require_same_workflow(run_id, earlier.program, program)
    check_options(program, options)
    check_reuse(program, reuse)
    run = MemoryRun(
        program, admit_input(program.flow, earlier.input), Journal(), earlier.family, claim=earlier.claim
    )
    # The whole family has one claim, or two of them might each find that a tool has not run yet.
    if not run.claim.acquire(blocking=False):
        raise RunBusyError(run_id)
    try:
        run.family[run_id] = earlier.journal
        new_id, reuse = next_rerun(run_id, list(reversed(run.family)), reuse)
        run.family[new_id] = run.journal
        return await _begin(run, replace(options, reuse=reuse), new_id)
    finally:
        run.claim.release()


async def _begin(
    run: MemoryRun,
    options: Options,
    run_id: str,
    on_interrupt: Callable[[Result], object] = lambda result: None,
) -> Result:
    attach = Continuation(options, run).attach
    result = await execute(
        run.program,
        run.input,
        options,
        run_id,
        run.journal,
        on_interrupt=lambda stopped: on_interrupt(attach(stopped)),
        journals=run.entries_of,
    )
    return attach(result)


async def resume_in_memory(run: MemoryRun, result: Result, options: Options, reply: Reply) -> Result:
    """Goes on from where the run now stands, which may be past `result`."""
    if options.workflow:
        require_same_workflow(result.run_id, run.program, options.workflow)
    check_options(run.program, options)
    if not run.claim.acquire(blocking=False):
        raise RunBusyError(result.run_id)
    try:
        record = run.record(result, options)
        earlier, answers = record.result, reply.addressed(record)
        if earlier.has_ended:
            if options.on_event:
                options.on_event(RunFinished(run_id=earlier.run_id, result=earlier))
        else:
            waited = bool(earlier.waiting)
            later = list(dropwhile(lambda other: other != result.run_id, run.family))[1:]
            earlier = await execute(
                run.program,
                run.input,
                replace(options, reuse=followed_by(options.reuse, later)),
                earlier.run_id,
                run.journal,
                answers,
                waited,
                run.settle,
                journals=run.entries_of,
            )
            run.settle(earlier)
        return Continuation(replace(options, workflow=None), run).attach(earlier.model_copy())
    finally:
        run.claim.release()


class MemoryHost:
    """A host for a command that sees one run through: it keeps all that it is given."""

    def __init__(self) -> None:
        self._results: dict[str, Result] = {}

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        return self._keep(await start_in_memory(program, input, options, run_id, self._keep))

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        result = await self.read(run_id)
        return self._keep(await resume_in_memory(_kept(result)[0], result, options, reply))

    async def read(self, run_id: str) -> Result:
        if run_id not in self._results:
            raise UnknownRunError(f"There is no run `{run_id}`.")
        return self._results[run_id]

    async def record(self, run_id: str) -> RunRecord:
        result = await self.read(run_id)
        run, options = _kept(result)
        return run.record(result, options)

    def _keep(self, result: Result) -> Result:
        self._results[result.run_id] = result
        return result


def _kept(result: Result) -> tuple[MemoryRun, Options]:
    continuation = continuation_of(result)
    assert continuation and isinstance(continuation.home, MemoryRun)
    return continuation.home, continuation.options
