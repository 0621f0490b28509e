"""One stretch of a run: from its start, or from where it stopped, until it ends or waits."""

import math
from collections.abc import Callable
from time import monotonic

from surestep.adapters.descriptors import within_file_limit
from surestep.adapters.port import LivePort
from surestep.adapters.responders import Responders, name_of
from surestep.hosts.options import Options
from surestep.hosts.owners import owner_of
from surestep.hosts.reuse import EarlierRuns, Journals
from surestep.interpreter.context import TIME_SLICE, Run
from surestep.interpreter.effects import Answers
from surestep.interpreter.journal import Journal
from surestep.interpreter.loop import interpret, interrupted
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program
from surestep.telemetry.observer import observer_of
from surestep.values import Json


def open_port(
    program: Program, options: Options, answers: Answers | None = None, hash_key: bytes | None = None
) -> LivePort:
    targets = options.targets
    return LivePort(
        program,
        targets,
        Responders(hash_key, targets.env, options.fingerprints or {}, owner_of(options)),
        tools=options.tools,
        mode=options.mode,
        context=options.context,
        answers=answers or {},
        salt=(hash_key, options.salt),
    )


async def execute(
    program: Program,
    input: Json,
    options: Options,
    run_id: str,
    journal: Journal,
    answers: Answers | None = None,
    waited: bool = False,
    on_interrupt: Callable[[Result], object] | None = None,
    hash_key: bytes | None = None,
    journals: Journals | None = None,
) -> Result:
    """`answers` is None for a run's first stretch, and may be empty for a later one.

    If the task is cancelled or a listener raises, `on_interrupt` is told how the run stands.
    """
    live = open_port(program, options, answers, hash_key)
    observer = observer_of(program.flow.name, run_id)
    port = within_file_limit(observer.watching(live) if observer else live, program)
    run = Run(
        id=run_id,
        program=program,
        input=input,
        port=options.intercept(port) if options.intercept else port,
        journal=journal,
        earlier=EarlierRuns(program, options, journal, live, journals)
        if options.reuse and journals
        else None,
        resumed=answers is not None,
        waited=waited,
        answered=answers or (),
        slice_ends=monotonic() + TIME_SLICE if options.shares_loop else math.inf,
        limits=options.limits,
        supplied={name: name_of(function) for name, function in options.tools.items()},
        on_response=options.on_response,
        output_models=options.output_models,
        listener=options.on_event,
        observer=observer,
        stream_all_text=options.stream_all_text,
        drafts=options.drafts,
        wants_confidence=options.wants_confidence,
    )
    try:
        try:
            return await (observer.stretch(run, interpret(run)) if observer else interpret(run))
        finally:
            await live.aclose()
    except BaseException:
        if on_interrupt:
            on_interrupt(run.result or interrupted(run))
        raise
