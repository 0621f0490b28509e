"""Runs the examples on each model in each mode."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, aclosing
from dataclasses import replace

from surestep.batch.pace import Pace, PacedPort
from surestep.batch.pool import DEFAULT_CONCURRENCY, as_finished, check_concurrency
from surestep.batch.readiness import require_ready, warm_up
from surestep.errors import InputError, UsageError
from surestep.evaluation.baseline import Baseline
from surestep.evaluation.examples import Example, Examples
from surestep.evaluation.judges import Judge, Verdict, verdict_of
from surestep.evaluation.labels import Label
from surestep.evaluation.matching import member_at
from surestep.evaluation.origins import refuse
from surestep.evaluation.results import Evaluation, Trial
from surestep.evaluation.runs import TrialRuns
from surestep.evaluation.scoring import Mark, Scored, Watch, mark_of, score, summarize, value_of
from surestep.evaluation.thresholds import Thresholds
from surestep.events import Event
from surestep.hosts.options import Options, check_options
from surestep.hosts.protocol import DurableHost
from surestep.hosts.reuse import Savings, held_back_message
from surestep.spec.compiled import Program
from surestep.values import Json

_NO_THRESHOLDS = Thresholds()


async def evaluate(
    program: Program,
    examples: Examples,
    contenders: Sequence[Options],
    *,
    thresholds: Thresholds = _NO_THRESHOLDS,
    baseline: Baseline | None = None,
    host: DurableHost | None = None,
    fresh: bool = False,
    concurrency: int = DEFAULT_CONCURRENCY,
    requests_per_minute: float | None = None,
    on_row: Callable[[Options, Scored], None] = lambda options, row: None,
) -> Evaluation:
    """A trial for each of `contenders`, one after another, so that none slows another down."""
    check_concurrency(concurrency)
    thresholds.require_measurable(examples)
    pace = Pace(requests_per_minute)
    judges = {
        judge: replace(judge.options(contenders[0]), repeat_tools=contenders[0].repeat_tools)
        for judge in examples.judges
    }
    for options in contenders:
        check_options(program, options)
        await require_ready(program, options)
        if baseline:
            baseline.require_comparable(examples, options)
    for judge, options in judges.items():
        try:
            await require_ready(judge.program, options)
        except UsageError as error:
            refuse(judge.origin, f"The judge `{judge.program.flow.name}` can't run. {error}")

    def watched(options: Options, watch: Watch) -> Options:
        def on_event(event: Event) -> None:
            watch(event)
            if options.on_event:
                options.on_event(event)

        return replace(options, on_event=on_event, intercept=lambda port: PacedPort(port, pace))

    async def ask_judge(runs: Mapping[Judge, TrialRuns], example: Example, label: Label, value: Json) -> Mark:
        judge, watch, actual = label.scorer, Watch(), member_at(value, label.field.path)
        assert isinstance(judge, Judge)
        question = judge.question(example.input, label.name, label.beside(actual), actual)
        try:
            result = await runs[judge].start(question, watched(judges[judge], watch))
        except InputError as error:
            return Mark(label, actual, Verdict(None, str(error)))
        return Mark(label, actual, verdict_of(result, "degraded" in watch.befell), result.usage)

    async def run_trial(options: Options) -> Trial:
        async def run_row(example: Example) -> Scored:
            watch, began = Watch(), time.monotonic()
            result = await runs.start(example.input, watched(options, watch))
            seconds, value = time.monotonic() - began, value_of(result)
            marks = [
                mark_of(one, value) or await ask_judge(judging, example, one, value) for one in example.labels
            ]
            return score(example, result, marks, watch, seconds)

        await warm_up(program, options)
        began, rows = time.monotonic(), []
        saved, saved_judging = Savings(), Savings()
        with ExitStack() as stack:
            runs = stack.enter_context(TrialRuns(program, options, host, fresh, saved))
            judging = {
                judge: stack.enter_context(TrialRuns(judge.program, its_options, host, fresh, saved_judging))
                for judge, its_options in judges.items()
            }
            async with aclosing(as_finished(examples.rows, run_row, concurrency)) as finished:
                async for row in finished:
                    rows.append(row)
                    on_row(options, row)
        model = options.model if isinstance(options.model, str) else None
        trial = summarize(program, model, options.mode, rows, time.monotonic() - began)
        held_back = runs.held_back + sum(one.held_back for one in judging.values())
        trial = trial.model_copy(
            update={"savings": saved, "judge_savings": saved_judging, "held_back": held_back}
        )
        if baseline is None:
            return trial
        return trial.model_copy(update={"comparison": baseline.compare(examples, options, trial)})

    for judge, options in judges.items():
        await warm_up(judge.program, options)
    trials = [await run_trial(options) for options in contenders]
    borrowed = [
        f"The judge `{judge.program.flow.name}` names no model, so {trials[0].model} judged its own results."
        for judge in judges
        if judge.borrows_model(contenders[0])
    ]
    held = [f"{trial.title}: {held_back_message(trial.held_back)}" for trial in trials if trial.held_back]
    return Evaluation(
        workflow=program.flow.name,
        data=examples.path,
        columns=examples.columns,
        bad_rows=examples.bad_rows,
        scorers=examples.scorers,
        trials=trials,
        warnings=[*examples.warnings, *borrowed, *(baseline.warnings(examples) if baseline else ())],
        unmet=[*held, *thresholds.unmet(examples, trials), *(baseline.unmet(examples) if baseline else ())],
    )
