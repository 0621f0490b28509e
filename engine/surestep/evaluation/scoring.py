"""From the runs of one model in one mode to its figures."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from statistics import median
from typing import Literal

from surestep.batch.spending import total
from surestep.evaluation.examples import Example, Label
from surestep.evaluation.matching import plain, same_moment
from surestep.evaluation.results import VALIDITIES, Miss, RepairCause, Share, Trial, Validity, WrongRow
from surestep.interpreter import events
from surestep.interpreter.result import Result, Usage
from surestep.spec.compiled import Program
from surestep.spec.schema.shapes import same
from surestep.values import Json, Problem

Cause = tuple[Literal["field", "rule", "reply"], str, str]
"""Its kind, its step, and its path or its rule's id."""


@dataclass(slots=True)
class Watch:
    """Listens to one run."""

    models: dict[str, None] = field(default_factory=dict)
    befell: set[Validity] = field(default_factory=lambda: {"valid"})
    causes: list[tuple[Cause, str]] = field(default_factory=list)

    def __call__(self, event: events.Event) -> None:
        match event:
            case events.ModelCalled():
                self.models[event.model] = None
            case events.StructuredValidated(mended=True):
                self.befell.add("mended")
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
class Scored:
    example: Example
    validity: Validity
    wrong: WrongRow | None
    usage: Usage
    seconds: float
    watch: Watch

    @property
    def missed(self) -> set[str]:
        return {miss.field for miss in self.wrong.misses} if self.wrong else set()


def score(example: Example, result: Result, watch: Watch, seconds: float) -> Scored:
    befell = watch.befell | {result.status}
    validity = next(worst for worst in reversed(VALIDITIES) if worst in befell)
    ended = result.status in ("completed", "degraded") and result.stopped_at is None
    value = result.raw_answer if ended and result.structured is None else result.structured
    misses = [
        Miss(field=label.name, expected=label.value, actual=_at(value, label.path))
        for label in example.labels
        if not _is_right(label, value)
    ]
    wrong = None
    if misses or not ended:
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
    return Scored(example, validity, wrong, result.usage, seconds, watch)


def _why(result: Result) -> str | None:
    if result.waiting:
        return f"{result.waiting[0].step} asks: {result.waiting[0].text}"
    return result.error or next(reversed(result.warnings), None)


def _at(value: Json, path: Sequence[str]) -> Json:
    for key in path:
        members = value if isinstance(value, dict) else {}
        alike = (member for name, member in members.items() if plain(name) == plain(key))
        value = members[key] if key in members else next(alike, None)
    return value


def _is_right(label: Label, value: Json) -> bool:
    """A null label asks for a null or absent field, but no label is met by having no result."""
    if value is None or (label.path and not isinstance(value, dict)):
        return False
    actual = _at(value, label.path)
    expected = label.text if label.text and isinstance(actual, str) else label.value
    return same(plain(actual), plain(expected)) or (label.is_moment and same_moment(actual, expected))


def summarize(
    program: Program, model: str | None, mode: str | None, rows: Sequence[Scored], seconds: float
) -> Trial:
    rows = sorted(rows, key=lambda row: row.example.row)
    validities = Counter(row.validity for row in rows)
    labelled = Counter(name for row in rows for name in dict.fromkeys(one.name for one in row.example.labels))
    missed = Counter(name for row in rows for name in row.missed)
    with_labels = [row for row in rows if row.example.labels]
    called = dict.fromkeys(name for row in rows for name in row.watch.models)
    return Trial(
        model=model or ", ".join(called) or "no model",
        mode=mode,
        rows=len(rows),
        validity={name: Share(count=validities[name], total=len(rows)) for name in VALIDITIES},
        fields={name: Share(count=count - missed[name], total=count) for name, count in labelled.items()},
        all_fields=Share(count=sum(not row.missed for row in with_labels), total=len(with_labels)),
        usage=reduce(total, (row.usage for row in rows)),
        seconds=round(seconds, 3),
        median_row_seconds=round(median(row.seconds for row in rows), 3),
        repair_causes=_repair_causes(program, rows),
        wrong_rows=[row.wrong for row in rows if row.wrong],
    )


def _repair_causes(program: Program, rows: Sequence[Scored]) -> list[RepairCause]:
    checks = {rule.id: rule.check.source.text for step in program.steps.values() for rule in step.rules}
    heard = [pair for row in rows for pair in row.watch.causes]
    examples = dict(reversed(heard))
    return [
        RepairCause(
            kind=kind,
            step=step,
            name=checks[name] if kind == "rule" else name,
            repairs=repairs,
            example=examples[kind, step, name],
        )
        for (kind, step, name), repairs in Counter(cause for cause, _ in heard).most_common()
    ]
