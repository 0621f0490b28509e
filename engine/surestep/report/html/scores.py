"""What the page shows of an evaluation, and of a search."""

from surestep.evaluation.results import Comparison, Evaluation, SetScore, Share, Sure, Trial, WrongRow
from surestep.report.html.texts import Texts
from surestep.tuning.results import Candidate, Tuning
from surestep.values import Json

_MOST_POINTS = 200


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
        "costPoints": [_trial_point(trial) for trial in evaluation.trials if trial.all_fields.total],
    }


def tuning_scores(tuning: Tuning, texts: Texts) -> Json:
    """The page of the evaluation on the held-out rows, which has no trials if there was none, and more."""
    empty = {"badRowCount": 0, "badRows": [], "scorers": [], "trials": []}
    winner = tuning.candidates[0] if tuning.winner is not None else None
    return {
        **(scores(tuning.evaluation, texts) if tuning.evaluation else empty),
        "workflow": tuning.workflow,
        "data": tuning.data,
        "unmet": texts.lines(tuning.unmet),
        "warnings": texts.lines(tuning.warnings),
        "costPoints": [
            {
                **_point(one.title, one.search.accuracy, one.search.tokens_per_row, one.search.cost_per_row),
                "isWinner": one is winner,
                "isToday": one.is_today,
            }
            for one in tuning.candidates
            if one.search
        ],
        "tuning": {
            **tuning.model_dump(include={"budget", "spent", "paid", "profile", "change"}),
            "verdict": tuning.verdict,
            "searchRows": len(tuning.search_rows),
            "heldOutRows": len(tuning.held_out_rows),
            "candidates": [_candidate(one, one is winner, texts) for one in tuning.candidates],
        },
    }


def _candidate(candidate: Candidate, is_winner: bool, texts: Texts) -> Json:
    return {
        "title": candidate.title,
        "vars": _input(candidate.vars, texts),
        "isWinner": is_winner,
        "isToday": candidate.is_today,
        "isRewritten": candidate.is_rewritten,
        "search": candidate.search and candidate.search.model_dump(),
        "heldOut": candidate.held_out and candidate.held_out.model_dump(),
    }


def _trial_point(trial: Trial) -> Json:
    """Reused calls count as they first did, or a trial would look cheaper the second time."""
    usage, saved = trial.usage, trial.savings
    tokens = usage.input_tokens + usage.output_tokens
    paid = usage.cost if tokens else 0
    cost = None if paid is None or saved.cost is None else (paid + saved.cost) / trial.rows
    return _point(trial.title, trial.all_fields, (tokens + saved.tokens) / trial.rows, cost)


def _point(title: str, accuracy: Share, tokens: float, cost: float | None) -> Json:
    """For the plot of accuracy against the tokens or the dollars that a row takes."""
    return {"title": title, "accuracy": accuracy.model_dump(), "tokens": tokens, "cost": cost}


def _sure(sure: Sure) -> Json:
    """`points` are for the plot of accuracy against the share of rows kept, from the fewest to all."""
    stride = -(-len(sure.curve) // _MOST_POINTS) or 1
    chosen = [one for one in sure.curve if sure.level is not None and one.level >= sure.level][-1:]
    points = sorted({*sure.curve[::-stride], *chosen}, key=lambda one: one.kept.count)
    return {
        **sure.model_dump(include={"step", "target", "verdict", "level", "picked", "checked"}),
        "summary": sure.summary,
        "points": [{**one.model_dump(), "isChosen": one in chosen} for one in points],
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
        "nearest": [one.model_dump() for one in trial.nearest_row],
        "sure": trial.sure and _sure(trial.sure),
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
