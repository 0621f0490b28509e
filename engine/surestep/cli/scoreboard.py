"""Evaluations and searches as plain text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import TypeVar

from surestep.cli.console import aligned, one_line, printable
from surestep.evaluation.matching import as_set
from surestep.evaluation.results import (
    VALIDITIES,
    Comparison,
    Evaluation,
    ItemCount,
    Miss,
    Share,
    Trial,
    WrongRow,
)
from surestep.evaluation.scorers import EXACT, SET
from surestep.hosts.savings import Savings
from surestep.interpreter.result import Usage
from surestep.tuning.results import Score, Spent, Tuning
from surestep.values import dump_json
from surestep.wording import counted, dollars

_SHOWN = 5
_CHANGES_SHOWN = 20
_SET_FIGURES = {"precision": "precision", "recall": "recall", "F1": "f1", "macro F1": "macro_f1"}

Thing = TypeVar("Thing")
Detail = tuple[str, list[str]]
"""A heading and its lines."""


def as_text(evaluation: Evaluation) -> str:
    lines = aligned(_figures(evaluation.trials, evaluation.scorers))
    for trial in evaluation.trials:
        for heading, details in _details(trial, evaluation.scorers):
            lines += ["", one_line(heading, 200), *(f"  {one_line(detail, 150)}" for detail in details)]
    return "\n".join(lines)


def tuning_as_text(tuning: Tuning) -> str:
    table = [["Searched", "Right [95% interval]", "Tokens a row", "Cost of 1,000 rows"]]
    table += ([one.title, *_score(one.search)] for one in tuning.candidates)
    if tested := [one for one in tuning.candidates if one.held_out]:
        table += [["", "", "", ""], ["Held out", "", "", ""]]
        table += ([one.title, *_score(one.held_out)] for one in tested)
    lines = [*aligned(table), ""]
    if tuning.winner is not None:
        lines += ["The winner:", *(printable(f"  {k}: {dump_json(v)}") for k, v in tuning.winner.items())]
    lines.append(tuning.verdict)
    reused = f", of which {_spent(tuning.paid)} were new" if tuning.paid != tuning.spent else ""
    return "\n".join([*lines, f"The search took {_spent(tuning.spent)}{reused}."])


def _score(score: Score | None) -> list[str]:
    if score is None:
        return ["not run", "", ""]
    cost = "unknown" if score.cost_per_row is None else dollars(score.cost_per_row * 1000)
    failed = f", {score.failed:,} failed" if score.failed else ""
    return [_with_interval(score.accuracy) + failed, f"{score.tokens_per_row:,.0f}", cost]


def _spent(spent: Spent) -> str:
    cost = f", {dollars(spent.cost)}" if spent.cost else ""
    return f"{counted(spent.calls, 'call')} ({spent.tokens:,} tokens{cost})"


def _figures(trials: list[Trial], scorers: Mapping[str, str]) -> Iterator[list[str]]:
    yield ["Model", *(trial.model for trial in trials)]
    if any(trial.mode for trial in trials):
        yield ["Mode", *(trial.mode or "" for trial in trials)]
    yield ["Rows", *(f"{trial.rows:,}" for trial in trials)]
    for name in VALIDITIES:
        shares = [trial.validity[name] for trial in trials]
        if name not in ("failed", "waiting") or any(share.count for share in shares):
            title = "Valid at once" if name == "valid" else name.capitalize()
            yield [title, *(f"{share.rate:.1%} ({share.count:,})" for share in shares)]
    if fields := trials[0].fields:
        yield ["", *("" for _ in trials)]
        yield ["Accuracy", *("[95% interval]" for _ in trials)]
        for field in fields:
            how = scorers.get(field, EXACT.how)
            title = field if how == EXACT.how else f"{field} ({how})"
            yield [title, *(_with_interval(trial.fields[field]) for trial in trials)]
            for title, figure in _SET_FIGURES.items() if field in trials[0].sets else ():
                yield [f"- {title}", *(f"{getattr(trial.sets[field], figure):.1%}" for trial in trials)]
            yield from _nearest_row(trials, field)
        if len(fields) > 1:
            yield ["All fields", *(_with_interval(trial.all_fields) for trial in trials)]
    yield ["", *("" for _ in trials)]
    yield from _usage(("Model calls", "Tokens", "Cost"), [trial.usage for trial in trials])
    yield from _savings("Reused", [trial.savings for trial in trials])
    if judged := [trial.judge_usage for trial in trials if trial.judge_usage]:
        yield from _usage(("Judge calls", "Judge tokens", "Judge cost"), judged)
        yield from _savings("Judge reused", [trial.judge_savings for trial in trials])
    yield [
        "Time",
        *(f"{trial.seconds:,.1f} s, median row {trial.median_row_seconds:,.2f} s" for trial in trials),
    ]


def _nearest_row(trials: list[Trial], field: str) -> Iterator[list[str]]:
    scores = [{one.step: one for one in trial.nearest_row if one.field == field} for trial in trials]
    steps = dict.fromkeys(step for some in scores for step in some)
    for step in steps:
        title = "- The nearest row alone" + f" ({step})" * (len(steps) > 1)
        found = [some.get(step) for some in scores]
        yield [title, *(_with_interval(one.accuracy) if one else "" for one in found)]
        if any(one and one.f1 is not None for one in found):
            yield ["  - F1", *(f"{one.f1:.1%}" if one else "" for one in found)]


def _usage(titles: tuple[str, str, str], usages: list[Usage]) -> Iterator[list[str]]:
    calls, tokens, cost = titles
    yield [calls, *(f"{usage.model_calls:,}" for usage in usages)]
    yield [tokens, *(f"{usage.input_tokens:,} in, {usage.output_tokens:,} out" for usage in usages)]
    costs = [usage.cost if usage.model_calls else 0 for usage in usages]
    yield [cost, *("unknown" if one is None else dollars(one) for one in costs)]


def _savings(title: str, savings: list[Savings]) -> Iterator[list[str]]:
    if any(one.calls for one in savings):
        yield [title, *(f"{counted(one.calls, 'call')}, saving {one.amount}" for one in savings)]


def _with_interval(share: Share) -> str:
    return str(share) if share.total else "no verdict"


def _details(trial: Trial, scorers: Mapping[str, str]) -> Iterator[Detail]:
    if trial.repair_causes:
        yield (
            f"Most repairs, {trial.title}:",
            [
                f"{cause.repairs:,} in {cause.step}: "
                + (f"the rule `{cause.name}`" if cause.kind == "rule" else cause.example)
                for cause in trial.repair_causes[:_SHOWN]
            ],
        )
    for field, confusions in trial.confusions.items():
        lines = [
            f"{one.count:,} x {dump_json(one.expected)} taken for {dump_json(one.actual)}"
            for one in confusions
        ]
        yield f"Most confused in {field}, {trial.title}:", lines[:_SHOWN]
    for field, score in trial.sets.items():
        kinds = {"missed": score.missed, "extra": score.extra}
        if lines := [f"{kind}: {_commonest(items)}" for kind, items in kinds.items() if items]:
            yield f"Items of {field}, {trial.title}:", lines
    if trial.wrong_rows:
        yield f"Wrong rows, {trial.title}:", _first(trial.wrong_rows, lambda row: _wrong_row(row, scorers))
    if trial.unjudged:
        yield (
            f"No verdict from the judge, {trial.title}:",
            _first(trial.unjudged, lambda one: f"row {one.row}, {one.field}: {one.error}"),
        )
    if trial.comparison:
        yield from _comparison(trial.title, trial.comparison)
    if sure := trial.sure:
        yield f"Confidence of {sure.step} for {sure.target * 100:g}% right, {trial.title}:", sure.summary


def _first(things: Sequence[Thing], line: Callable[[Thing], str], shown: int = _SHOWN) -> list[str]:
    more = [f"and {len(things) - shown:,} more, which --json and --report list"] * (len(things) > shown)
    return [*map(line, things[:shown]), *more]


def _commonest(items: list[ItemCount]) -> str:
    return ", ".join(f"{one.count:,} x {dump_json(one.item)}" for one in items[:_SHOWN])


def _wrong_row(row: WrongRow, scorers: Mapping[str, str]) -> str:
    has_value = row.structured is not None or any(miss.actual is not None for miss in row.misses)
    if not has_value and row.status != "completed":
        return f"row {row.row}: {row.status}. {row.error or ''}"
    return f"row {row.row}: " + "; ".join(_miss(miss, scorers.get(miss.field, "")) for miss in row.misses)


def _miss(miss: Miss, how: str) -> str:
    if how.startswith("judge:"):
        return f"{miss.field} is judged wrong: {miss.reason or dump_json(miss.actual)}"
    if how == SET.how:
        wanted, given = as_set(miss.expected), as_set(miss.actual)
        sides = {"lacks": (wanted, given), "should not have": (given, wanted)}
        parts = [
            f"{verb} {', '.join(items)}"
            for verb, (ours, theirs) in sides.items()
            if (items := [dump_json(item) for key, item in ours.items() if key not in theirs])
        ]
        if parts:
            return f"{miss.field} {' and '.join(parts)}"
    return f"{miss.field} is {dump_json(miss.actual)}, not {dump_json(miss.expected)}"


def _comparison(title: str, comparison: Comparison) -> Iterator[Detail]:
    lines = [f"{name}: {change.summary}" for name, change in comparison.changes]
    earlier = "" if comparison.baseline == title else f" of {comparison.baseline}"
    yield f"Against the baseline{earlier}, {title}:", [*lines, *filter(None, [comparison.left_out])]
    for heading, fields in (("Fixed", attrgetter("fixed")), ("Broken", attrgetter("broken"))):
        rows = [
            f"row {row.row}, {', '.join(fields(row))}: {dump_json(row.input)}"
            for row in comparison.rows
            if fields(row)
        ]
        if rows:
            yield f"{heading} rows, {title}:", _first(rows, str, _CHANGES_SHOWN)
