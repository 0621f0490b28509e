"""Runs the examples on each model in each mode."""

import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import replace

from surestep.batch.pace import Pace, PacedPort
from surestep.batch.pool import DEFAULT_CONCURRENCY, as_finished, check_concurrency
from surestep.batch.readiness import require_ready, warm_up
from surestep.evaluation.examples import Example, Examples
from surestep.evaluation.results import Evaluation, Trial
from surestep.evaluation.scoring import Scored, Watch, score, summarize
from surestep.evaluation.thresholds import Thresholds
from surestep.hosts.memory import start_in_memory
from surestep.hosts.options import Options, check_options
from surestep.spec.compiled import Program

_NO_THRESHOLDS = Thresholds()


async def evaluate(
    program: Program,
    examples: Examples,
    contenders: Sequence[Options],
    *,
    thresholds: Thresholds = _NO_THRESHOLDS,
    concurrency: int = DEFAULT_CONCURRENCY,
    requests_per_minute: float | None = None,
    on_row: Callable[[Options, Scored], None] = lambda options, row: None,
) -> Evaluation:
    """A trial for each of `contenders`, one after another, so that none slows another down."""
    check_concurrency(concurrency)
    thresholds.require_measurable(examples)
    pace = Pace(requests_per_minute)
    for options in contenders:
        check_options(program, options)
        await require_ready(program, options)

    async def run_trial(options: Options) -> Trial:
        async def run_row(example: Example) -> Scored:
            watch, began = Watch(), time.monotonic()
            watched = replace(options, on_event=watch, intercept=lambda port: PacedPort(port, pace))
            result = await start_in_memory(program, example.input, watched)
            return score(example, result, watch, time.monotonic() - began)

        await warm_up(program, options)
        began, rows = time.monotonic(), []
        async with aclosing(as_finished(examples.rows, run_row, concurrency)) as finished:
            async for row in finished:
                rows.append(row)
                on_row(options, row)
        model = options.model if isinstance(options.model, str) else None
        return summarize(program, model, options.mode, rows, time.monotonic() - began)

    trials = [await run_trial(options) for options in contenders]
    return Evaluation(
        workflow=program.flow.name,
        data=examples.path,
        columns=examples.columns,
        bad_rows=examples.bad_rows,
        trials=trials,
        warnings=examples.warnings,
        unmet=list(thresholds.unmet(examples, trials)),
    )
