"""From the scored rows of one model in one mode to its figures."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from statistics import median

from surestep.batch.spending import total
from surestep.evaluation.baseline import marks_of
from surestep.evaluation.breakdowns import confusions, set_score
from surestep.evaluation.judges import Judge
from surestep.evaluation.nearest import nearest_row_scores
from surestep.evaluation.results import (
    VALIDITIES,
    Confusion,
    RepairCause,
    Share,
    Trial,
    Unjudged,
)
from surestep.evaluation.scorers import SET
from surestep.evaluation.scoring import Mark, Scored, whole_verdict
from surestep.interpreter.result import Usage
from surestep.spec.compiled import Program
from surestep.values import Json


def summarize(
    program: Program, model: str | None, mode: str | None, rows: Sequence[Scored], seconds: float
) -> Trial:
    rows = sorted(rows, key=lambda row: row.example.row)
    validities = Counter(row.validity for row in rows)
    rights = [row.right for row in rows]
    marks: dict[str, list[Mark]] = {}
    for mark in (mark for row in rows for mark in row.marks):
        marks.setdefault(mark.label.name, []).append(mark)
    judged = [mark for some in marks.values() for mark in some if isinstance(mark.label.scorer, Judge)]
    judged += (mark for row in rows for mark in row.unaided if mark.judge_usage)
    whole = [verdict for row in rows if (verdict := whole_verdict(row.marks)) is not None]
    called = dict.fromkeys(name for row in rows for name in row.watch.models)
    return Trial(
        model=model or ", ".join(called) or "no model",
        mode=mode,
        rows=len(rows),
        validity={name: Share(count=validities[name], total=len(rows)) for name in VALIDITIES},
        fields={name: _share([right[name] for right in rights if name in right]) for name in marks},
        all_fields=_share(whole),
        usage=reduce(total, (row.usage for row in rows)),
        seconds=round(seconds, 3),
        median_row_seconds=round(median(row.seconds for row in rows), 3),
        repair_causes=_repair_causes(program, rows),
        wrong_rows=[row.wrong for row in rows if row.wrong],
        sets={
            name: set_score((mark.label.value, mark.actual) for mark in some)
            for name, some in marks.items()
            if some[0].label.scorer is SET
        },
        confusions=_confusions(rows),
        nearest_row=list(nearest_row_scores(program, [(r.example.labels, r.watch.nearest) for r in rows])),
        judge_usage=reduce(total, (mark.judge_usage or Usage() for mark in judged)) if judged else None,
        unjudged=[
            Unjudged(row=row.example.row, field=mark.label.name, error=mark.verdict.reason or "")
            for row in rows
            for mark in row.marks
            if mark.verdict.is_right is None
        ],
        marks=[marks_of(row.example, right) for row, right in zip(rows, rights, strict=True)],
    )


def _share(rights: Sequence[bool]) -> Share:
    return Share(count=sum(rights), total=len(rights))


def _confusions(rows: Sequence[Scored]) -> dict[str, list[Confusion]]:
    """A row with no result confused nothing."""
    misses: dict[str, list[tuple[Json, Json]]] = {}
    for mark in (mark for row in rows if row.has_result for mark in row.marks):
        label = mark.label
        is_enum = len(label.field.choices) > 1 and label.scorer is not SET
        if is_enum and mark.verdict.is_right is False and not isinstance(label.scorer, Judge):
            misses.setdefault(label.name, []).append((label.beside(mark.actual), mark.actual))
    return {name: confusions(pairs) for name, pairs in misses.items()}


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
