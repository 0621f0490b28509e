"""An evaluation as plain text: a line for each figure, and a column for each trial."""

from collections.abc import Iterator

from surestep.cli.console import aligned, one_line
from surestep.evaluation.results import VALIDITIES, Evaluation, Share, Trial
from surestep.values import dump_json

_SHOWN = 5


def as_text(evaluation: Evaluation) -> str:
    lines = aligned(_figures(evaluation.trials))
    for trial in evaluation.trials:
        for heading, details in _details(trial):
            lines += ["", one_line(heading, 200), *(f"  {one_line(detail, 150)}" for detail in details)]
    return "\n".join(lines)


def _figures(trials: list[Trial]) -> Iterator[list[str]]:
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
            yield [field, *(_with_interval(trial.fields[field]) for trial in trials)]
        if len(fields) > 1:
            yield ["All fields", *(_with_interval(trial.all_fields) for trial in trials)]
    yield ["", *("" for _ in trials)]
    usages = [trial.usage for trial in trials]
    yield ["Model calls", *(f"{usage.model_calls:,}" for usage in usages)]
    yield ["Tokens", *(f"{usage.input_tokens:,} in, {usage.output_tokens:,} out" for usage in usages)]
    yield ["Cost", *("unknown" if usage.cost is None else f"${usage.cost:.4f}" for usage in usages)]
    yield [
        "Time",
        *(f"{trial.seconds:,.1f} s, median row {trial.median_row_seconds:,.2f} s" for trial in trials),
    ]


def _with_interval(share: Share) -> str:
    interval = f"[{share.low * 100:.1f}, {share.high * 100:.1f}]"
    return f"{share.rate:.1%} {interval} ({share.count:,} of {share.total:,})"


def _details(trial: Trial) -> Iterator[tuple[str, list[str]]]:
    if trial.repair_causes:
        yield (
            f"Most repairs, {trial.title}:",
            [
                f"{cause.repairs:,} in {cause.step}: "
                + (f"the rule `{cause.name}`" if cause.kind == "rule" else cause.example)
                for cause in trial.repair_causes[:_SHOWN]
            ],
        )
    if wrong := trial.wrong_rows:
        lines = []
        for row in wrong[:_SHOWN]:
            misses = (f"{m.field} is {dump_json(m.actual)}, not {dump_json(m.expected)}" for m in row.misses)
            stopped = row.structured is None and row.status != "completed"
            lines.append(
                f"row {row.row}: " + (f"{row.status}. {row.error or ''}" if stopped else "; ".join(misses))
            )
        more = [f"and {len(wrong) - _SHOWN:,} more, which --json and --report list"] * (len(wrong) > _SHOWN)
        yield f"Wrong rows, {trial.title}:", lines + more
