"""How one row fared: what happened in its run, and which of its labels were met."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from surestep import events
from surestep.evaluation.examples import Example
from surestep.evaluation.judges import Judge, Verdict
from surestep.evaluation.labels import Label
from surestep.evaluation.matching import member_at
from surestep.evaluation.results import (
    VALIDITIES,
    Miss,
    Validity,
    WrongRow,
)
from surestep.interpreter.result import Result, Usage
from surestep.problems import Problem
from surestep.values import Json

Cause = tuple[Literal["field", "rule", "reply"], str, str]
"""Its kind, its step, and its path or its rule's id."""


@dataclass(slots=True)
class Watch:
    """Listens to one run."""

    step: str | None = None
    output: Json = None
    """That of the latest visit of `step`."""
    models: dict[str, None] = field(default_factory=dict)
    befell: set[Validity] = field(default_factory=lambda: {"valid"})
    causes: list[tuple[Cause, str]] = field(default_factory=list)
    nearest: dict[str, Json] = field(default_factory=dict)
    """By step: the output of the shot that was nearest in its first visit."""

    def __call__(self, event: events.Event) -> None:
        if self.step and event.step == self.step:
            if isinstance(event, events.StepStarted):
                self.output = None
            elif isinstance(event, events.StructuredValidated):
                self.output = event.value
        match event:
            case events.ModelCalled():
                self.models[event.model] = None
            case events.StructuredValidated(mended=True):
                self.befell.add("mended")
            case events.ShotsPicked(step=str(step), nearest=nearest) if nearest is not None:
                self.nearest.setdefault(step, nearest)
            case events.ModelFallback():
                self.befell.add("repaired")
            case events.StructuredRepairAttempt():
                self.befell.add("repaired")
                problems = event.problems or (Problem("", event.error),)
                # One repair counts once for a cause, however many items of a list have it.
                self.causes += {_cause(event.step or "", one): str(one) for one in reversed(problems)}.items()
            case events.StructuredDegraded() | events.ErrorHandled():
                self.befell.add("degraded")


def _cause(step: str, problem: Problem) -> Cause:
    if problem.rule:
        return "rule", step, problem.rule
    if problem.path:
        return "field", step, re.sub(r"\[\d+\]", "[]", problem.path)
    return "reply", step, "the whole reply"


@dataclass(frozen=True, slots=True)
class Mark:
    """How one label fared."""

    label: Label
    actual: Json
    verdict: Verdict
    judge_usage: Usage | None = None
    judge_run: str | None = None


def whole_verdict(marks: Sequence[Mark]) -> bool | None:
    """One wrong field settles a row, but a row with no verdict on a field can't be called right."""
    verdicts = {mark.verdict.is_right for mark in marks}
    return False if False in verdicts else True if verdicts == {True} else None


@dataclass(frozen=True, slots=True)
class Scored:
    example: Example
    validity: Validity
    marks: list[Mark]
    has_result: bool
    wrong: WrongRow | None
    usage: Usage
    seconds: float
    watch: Watch
    run_id: str
    unaided: Sequence[Mark] = ()
    """Of one step's own output, where that is measured."""
    confidence: float = 0.0
    """That step's."""

    @property
    def right(self) -> dict[str, bool]:
        """By field, without those that got no verdict."""
        right: dict[str, bool] = {}
        for mark in self.marks:
            if mark.verdict.is_right is not None:
                right[mark.label.name] = mark.verdict.is_right and right.get(mark.label.name, True)
        return right


def _has_ended(result: Result) -> bool:
    return result.status in ("completed", "degraded") and result.stopped_at is None


def value_of(result: Result) -> Json:
    return result.raw_answer if _has_ended(result) and result.structured is None else result.structured


def mark_of(label: Label, value: Json) -> Mark | None:
    """None if it takes a judge. A null label asks for a null or absent field, but not for no result."""
    if value is None or (label.field.path and not isinstance(value, dict)):
        return Mark(label, None, Verdict(False))
    actual = member_at(value, label.field.path)
    if not isinstance(label.scorer, Judge):
        return Mark(label, actual, Verdict(label.is_met_by(actual, label.scorer)))
    if actual is None or (label.scorer.needs_label and label.value is None):
        return Mark(label, actual, Verdict(label.scorer.needs_label and actual is label.value))
    return None


def score(example: Example, result: Result, marks: list[Mark], watch: Watch, seconds: float) -> Scored:
    befell = watch.befell | {result.status}
    validity = next(worst for worst in reversed(VALIDITIES) if worst in befell)
    misses = _misses(marks)
    wrong = None
    if misses or not _has_ended(result):
        wrong = WrongRow(
            row=example.row,
            input=example.input,
            status=result.status,
            validity=validity,
            structured=result.structured,
            misses=misses,
            error=_why(result),
            rejected=result.rejected,
        )
    has_result = value_of(result) is not None
    return Scored(example, validity, marks, has_result, wrong, result.usage, seconds, watch, result.run_id)


def on_its_own(row: Scored) -> Scored:
    """With the marks of the step's own output in place of the result's."""
    misses = _misses(row.unaided)
    wrong = row.wrong.model_copy(update={"misses": misses}) if row.wrong and misses else None
    # What a judge took is counted once.
    unaided = [Mark(mark.label, mark.actual, mark.verdict) for mark in row.unaided]
    return replace(row, marks=list(row.unaided), unaided=unaided, has_result=True, wrong=wrong)


def _misses(marks: Sequence[Mark]) -> list[Miss]:
    return [
        Miss(field=mark.label.name, expected=mark.label.value, actual=mark.actual, reason=mark.verdict.reason)
        for mark in marks
        if mark.verdict.is_right is False
    ]


def _why(result: Result) -> str | None:
    if result.waiting:
        return f"{result.waiting[0].step} asks: {result.waiting[0].text}"
    return result.error or next(reversed(result.warnings), None)
