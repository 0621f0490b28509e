"""Runs labelled rows and marks them, with one pace and the same judges for every workflow and model."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, aclosing
from dataclasses import dataclass, field, replace

from surestep.batch.pace import Pace, PacedPort
from surestep.batch.pool import DEFAULT_CONCURRENCY, as_finished, check_concurrency
from surestep.batch.readiness import require_ready, warm_up
from surestep.errors import InputError, UsageError
from surestep.evaluation.examples import Example, Examples
from surestep.evaluation.judges import Judge, Verdict, verdict_of
from surestep.evaluation.labels import Label
from surestep.evaluation.matching import member_at
from surestep.evaluation.nearest import WithoutTwins
from surestep.evaluation.origins import refuse
from surestep.evaluation.runs import TrialRuns
from surestep.evaluation.scoring import Mark, Scored, Watch, mark_of, on_its_own, score, value_of
from surestep.evaluation.unaided import Unaided, doubting_step
from surestep.events import Event
from surestep.hosts.options import Options
from surestep.hosts.protocol import DurableHost
from surestep.hosts.savings import Savings
from surestep.interpreter.effects import Port
from surestep.spec.compiled import Program, PromptStep
from surestep.values import Json

Guard = Callable[[Program, Port], Port]
"""Stands between a run of that workflow and the world."""


@dataclass(slots=True)
class Ran:
    rows: list[Scored] = field(default_factory=list)
    savings: Savings = field(default_factory=Savings)
    judge_savings: Savings = field(default_factory=Savings)
    held_back: int = 0
    seconds: float = 0


class RowRunner:
    def __init__(
        self,
        examples: Examples,
        first: Options,
        host: DurableHost | None,
        *,
        fresh: bool = False,
        concurrency: int = DEFAULT_CONCURRENCY,
        requests_per_minute: float | None = None,
        guard: Guard = lambda program, port: port,
    ) -> None:
        """`first` is the first trial's."""
        check_concurrency(concurrency)
        self.judges = {
            judge: replace(judge.options(first), repeat_tools=first.repeat_tools) for judge in examples.judges
        }
        self.host, self.fresh = host, fresh
        self._concurrency, self._guard = concurrency, guard
        self._pace = Pace(requests_per_minute)

    async def ready_judges(self) -> None:
        for judge, options in self.judges.items():
            try:
                await require_ready(judge.program, options)
            except UsageError as error:
                refuse(judge.origin, f"The judge `{judge.program.flow.name}` can't run. {error}")
        for judge, options in self.judges.items():
            await warm_up(judge.program, options)

    async def run(
        self,
        program: Program,
        options: Options,
        examples: Sequence[Example],
        on_row: Callable[[Scored], object],
        step: PromptStep | None = None,
    ) -> Ran:
        """The output of `step` is marked too. Without one, that is done only for rows that wait."""
        doubting = doubting_step(program.flow)
        step = step or doubting
        unaided = step and Unaided(step)

        async def marked(example: Example, value: Json, labels: list[Label], known: list[Mark]) -> list[Mark]:
            return [
                mark_of(label, value)
                or _same_verdict(known, label, value)
                or await self._ask_judge(judging, example, label, value)
                for label in labels
            ]

        async def run_row(example: Example) -> Scored:
            watch, began = Watch(step.name if step else None), time.monotonic()
            result = await runs.start(example.input, self.watched(program, options, watch, example.written))
            seconds = time.monotonic() - began
            marks = await marked(example, value_of(result), example.labels, [])
            row = score(example, result, marks, watch, seconds)
            if unaided and unaided.step.name in result.path and (options.wants_confidence or result.waiting):
                own = await marked(example, *unaided.result(example, watch.output), marks)
                row = replace(row, unaided=own, confidence=result.confidence.get(unaided.step.name) or 0.0)
                if own and result.waiting and step is doubting:
                    # Otherwise doubt would count against a model, and a level of 0 would always do best.
                    return on_its_own(row)
            return row

        await warm_up(program, options)
        began, ran = time.monotonic(), Ran()
        with ExitStack() as stack:
            runs = stack.enter_context(TrialRuns(program, options, self.host, self.fresh, ran.savings))
            judging = {
                judge: stack.enter_context(
                    TrialRuns(judge.program, its_options, self.host, self.fresh, ran.judge_savings)
                )
                for judge, its_options in self.judges.items()
            }
            async with aclosing(as_finished(examples, run_row, self._concurrency)) as finished:
                async for row in finished:
                    ran.rows.append(row)
                    on_row(row)
        ran.held_back = runs.held_back + sum(one.held_back for one in judging.values())
        ran.seconds = time.monotonic() - began
        return ran

    def watched(self, program: Program, options: Options, watch: Watch, input: Json = None) -> Options:
        def on_event(event: Event) -> None:
            watch(event)
            if options.on_event:
                options.on_event(event)

        return replace(
            options,
            on_event=on_event,
            intercept=lambda port: self._guard(program, PacedPort(WithoutTwins(port, input), self._pace)),
        )

    async def _ask_judge(
        self, runs: Mapping[Judge, TrialRuns], example: Example, label: Label, value: Json
    ) -> Mark:
        judge, watch, actual = label.scorer, Watch(), member_at(value, label.field.path)
        assert isinstance(judge, Judge)
        question = judge.question(example.input, label.name, label.beside(actual), actual)
        try:
            options = self.watched(judge.program, self.judges[judge], watch, question)
            result = await runs[judge].start(question, options)
        except InputError as error:
            return Mark(label, actual, Verdict(None, str(error)))
        return Mark(
            label, actual, verdict_of(result, "degraded" in watch.befell), result.usage, result.run_id
        )


def _same_verdict(known: list[Mark], label: Label, value: Json) -> Mark | None:
    """A judge is not asked twice about one value."""
    actual = member_at(value, label.field.path)
    alike = (mark for mark in known if mark.label is label and mark.actual == actual)
    return next((Mark(label, actual, mark.verdict) for mark in alike), None)
