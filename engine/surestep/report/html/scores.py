"""What the page shows of an evaluation."""

from surestep.evaluation.results import Evaluation, Trial, WrongRow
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
        "trials": [_trial(trial, texts) for trial in evaluation.trials],
    }


def _trial(trial: Trial, texts: Texts) -> Json:
    # Mappings travel as pairs, because JavaScript reorders keys that look like numbers.
    return {
        **trial.model_dump(include={"model", "mode", "rows", "all_fields", "usage", "median_row_seconds"}),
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
    }


def _wrong_row(row: WrongRow, texts: Texts) -> Json:
    members = row.input.items() if isinstance(row.input, dict) else [("", row.input)]
    return {
        "row": row.row,
        "validity": row.validity,
        "input": [
            (name, texts.text(value) if isinstance(value, str) else texts.value(value))
            for name, value in members
        ],
        "structured": None if row.structured is None else texts.value(row.structured),
        "misses": [(miss.field, texts.value(miss.expected), texts.value(miss.actual)) for miss in row.misses],
        "error": None if row.error is None else texts.text(row.error),
        "rejected": None if row.rejected is None else texts.text(row.rejected),
    }
