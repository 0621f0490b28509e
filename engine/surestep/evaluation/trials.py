"""Runs the examples on each model in each mode."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from surestep.batch.pool import DEFAULT_CONCURRENCY
from surestep.batch.readiness import require_ready
from surestep.evaluation.examples import Examples
from surestep.evaluation.plan import Plan, SureTarget
from surestep.evaluation.results import Evaluation, Sure, Trial
from surestep.evaluation.row_runner import RowRunner
from surestep.evaluation.scoring import Scored, whole_verdict
from surestep.evaluation.summary import summarize
from surestep.evaluation.sure import Rated, find_level
from surestep.evaluation.unaided import doubting_step
from surestep.hosts.options import Options, check_options
from surestep.hosts.protocol import DurableHost
from surestep.hosts.savings import held_back_message
from surestep.spec.compiled import Program


async def evaluate(
    program: Program,
    plan: Plan,
    contenders: Sequence[Options],
    *,
    host: DurableHost | None = None,
    fresh: bool = False,
    concurrency: int = DEFAULT_CONCURRENCY,
    requests_per_minute: float | None = None,
    on_row: Callable[[Options, Scored], None] = lambda options, row: None,
) -> Evaluation:
    """A trial for each of `contenders`, one after another, so that none slows another down."""
    examples, thresholds, baseline, sure = plan.examples, plan.thresholds, plan.baseline, plan.sure
    runner = RowRunner(
        examples,
        contenders[0],
        host,
        fresh=fresh,
        concurrency=concurrency,
        requests_per_minute=requests_per_minute,
    )
    if sure:
        contenders = [replace(options, wants_confidence=True) for options in contenders]
    for options in contenders:
        check_options(program, options)
        await require_ready(program, options)
        if baseline:
            baseline.require_comparable(examples, options)
    await runner.ready_judges()

    async def run_trial(options: Options) -> Trial:
        ran = await runner.run(
            program, options, examples.rows, partial(on_row, options), sure.step if sure else None
        )
        trial = summarize(program, _model_of(options), options.mode, ran.rows, ran.seconds)
        return trial.model_copy(
            update={
                "savings": ran.savings,
                "judge_savings": ran.judge_savings,
                "held_back": ran.held_back,
                "comparison": baseline and baseline.compare(examples, options, trial),
                "sure": sure and _sure(sure, ran.rows),
            }
        )

    trials = [await run_trial(options) for options in contenders]
    borrowed = [
        f"The judge `{judge.program.flow.name}` names no model, so {trials[0].model} judged its own results."
        for judge in runner.judges
        if judge.borrows_model(contenders[0])
    ]
    held = [f"{trial.title}: {held_back_message(trial.held_back)}" for trial in trials if trial.held_back]
    warnings = [
        *borrowed,
        *_doubted(program, sure, trials),
        *(baseline.warnings(examples) if baseline else ()),
    ]
    unmet = [*held, *thresholds.unmet(examples, trials), *(baseline.unmet(examples) if baseline else ())]
    return evaluation_of(program, examples, trials, warnings, unmet)


def interrupted(
    program: Program, examples: Examples, done: Sequence[tuple[Options, Sequence[Scored]]], planned: int
) -> Evaluation:
    """Of the rows that each contender had finished. It is held to no threshold or baseline."""
    trials = [
        summarize(program, _model_of(options), options.mode, rows, sum(row.seconds for row in rows))
        for options, rows in done
    ]
    finished = sum(trial.rows for trial in trials)
    said = f"Interrupted after {finished:,} of {planned:,} runs. The figures are of those."
    return evaluation_of(program, examples, trials, unmet=[said])


def _doubted(program: Program, sure: SureTarget | None, trials: Sequence[Trial]) -> Iterator[str]:
    step = doubting_step(program.flow)
    if step is None:
        return
    how = "count as wrong" if sure and sure.step is not step else f"are scored by `{step.name}`'s own output"
    for trial in trials:
        if waiting := trial.validity["waiting"].count:
            yield f"{trial.title}: {waiting:,} of {trial.rows:,} rows wait for a person, and {how}."


def _model_of(options: Options) -> str | None:
    return options.model if isinstance(options.model, str) else None


def evaluation_of(
    program: Program,
    examples: Examples,
    trials: list[Trial],
    warnings: Sequence[str] = (),
    unmet: Sequence[str] = (),
) -> Evaluation:
    return Evaluation(
        workflow=program.flow.name,
        data=examples.path,
        columns=examples.columns,
        bad_rows=examples.bad_rows,
        scorers=examples.scorers,
        trials=trials,
        warnings=[*examples.warnings, *warnings],
        unmet=list(unmet),
    )


def _sure(wanted: SureTarget, rows: Sequence[Scored]) -> Sure:
    verdicts = [(row, whole_verdict(row.unaided)) for row in rows]
    rated = [
        Rated(row.example, row.confidence, is_right) for row, is_right in verdicts if is_right is not None
    ]
    return find_level(wanted.step.name, wanted.accuracy, rated, len(rows) - len(rated))
