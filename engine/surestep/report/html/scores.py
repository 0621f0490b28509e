"""What the page shows of an evaluation."""

from surestep.evaluation.results import Comparison, Evaluation, SetScore, Trial, WrongRow
from surestep.report.html.texts import Texts
from surestep.values import Json


def scores(evaluation: Evaluation, texts: Texts) -> Json:
    return {
        "workflow": evaluation.workflow,
        "data": evaluation.data,
        "unmet": texts.lines(evaluation.unmet),
        "warnings": texts.lines(evaluation.warnings),
        "badRowCount": len(evaluation.bad_rows),
        "badRows": texts.lines([f"Row {bad.row}: {bad.error}" for bad in evaluation.bad_rows]),
        "scorers": list(evaluation.scorers.items()),
        "trials": [_trial(trial, texts) for trial in evaluation.trials],
    }


def _trial(trial: Trial, texts: Texts) -> Json:
    # Mappings travel as pairs, because JavaScript reorders keys that look like numbers.
    return {
        **trial.model_dump(include={"model", "mode", "rows", "all_fields", "median_row_seconds"}),
        **trial.model_dump(include={"usage", "judge_usage", "savings", "judge_savings"}),
        "title": trial.title,
        "validity": [(name, share.model_dump()) for name, share in trial.validity.items()],
        "fields": [(name, share.model_dump()) for name, share in trial.fields.items()],
        "causes": [
            {**cause.model_dump(), "example": texts.text(cause.example)}
            for cause in trial.repair_causes[: texts.room.passes]
        ],
        "causeCount": len(trial.repair_causes),
        "wrongRows": [_wrong_row(row, texts) for row in trial.wrong_rows[: texts.room.entries]],
        "wrongCount": len(trial.wrong_rows),
        "sets": [(name, _set(score, texts)) for name, score in trial.sets.items()],
        "confusions": [
            (name, texts.value(one.expected), texts.value(one.actual), one.count)
            for name, confusions in trial.confusions.items()
            for one in confusions
        ],
        "unjudged": texts.lines([f"Row {one.row}, {one.field}: {one.error}" for one in trial.unjudged]),
        "comparison": trial.comparison and _comparison(trial.comparison, texts),
    }


def _set(score: SetScore, texts: Texts) -> Json:
    return {
        **score.model_dump(exclude={"missed", "extra"}),
        "missed": [(texts.value(one.item), one.count) for one in score.missed],
        "extra": [(texts.value(one.item), one.count) for one in score.extra],
    }


def _comparison(comparison: Comparison, texts: Texts) -> Json:
    broken_first = sorted(comparison.rows, key=lambda row: not row.broken)
    return {
        "baseline": comparison.baseline,
        "changes": [(name, change.verdict, change.summary) for name, change in comparison.changes],
        "leftOut": comparison.left_out,
        "rows": [
            {**row.model_dump(exclude={"input"}), "input": _input(row.input, texts)}
            for row in broken_first[: texts.room.entries]
        ],
        "rowCount": len(comparison.rows),
    }


def _input(input: Json, texts: Texts) -> Json:
    members = input.items() if isinstance(input, dict) else [("", input)]
    return [
        (name, texts.text(value) if isinstance(value, str) else texts.value(value)) for name, value in members
    ]


def _wrong_row(row: WrongRow, texts: Texts) -> Json:
    return {
        "row": row.row,
        "validity": row.validity,
        "input": _input(row.input, texts),
        "structured": None if row.structured is None else texts.value(row.structured),
        "misses": [
            (
                miss.field,
                texts.value(miss.expected),
                texts.value(miss.actual),
                texts.text(miss.reason) if miss.reason else None,
            )
            for miss in row.misses
        ],
        "error": None if row.error is None else texts.text(row.error),
        "rejected": None if row.rejected is None else texts.text(row.rejected),
    }
