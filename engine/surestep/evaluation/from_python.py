"""An evaluation for Python: one trial, with arguments in place of flags."""

from collections.abc import AsyncIterable
from os import PathLike

from surestep.batch.pool import DEFAULT_CONCURRENCY
from surestep.errors import UsageError
from surestep.evaluation.plan import plan_evaluation
from surestep.evaluation.results import Evaluation
from surestep.evaluation.settings import Setting, Settings, by_field
from surestep.evaluation.trials import evaluate
from surestep.hosts.options import Options
from surestep.hosts.protocol import DurableHost
from surestep.spec.compiled import Program


async def evaluate_rows(
    program: Program,
    rows: object,
    options: Options,
    host: DurableHost | None,
    *,
    score: object = None,
    baseline: Evaluation | str | PathLike[str] | None = None,
    min_valid: object = None,
    min_accuracy: object = None,
    min_f1: object = None,
    sure: object = None,
    max_rows: int | None = None,
    sheet: str | None = None,
    fresh: bool = False,
    concurrency: int = DEFAULT_CONCURRENCY,
    rpm: float | None = None,
) -> Evaluation:
    if max_rows is not None and (not isinstance(max_rows, int) or max_rows < 1):
        raise UsageError(f"`max_rows` takes a whole number, 1 or more, not {max_rows!r}.")
    if not isinstance(baseline, Evaluation | str | PathLike | None):
        raise UsageError("`baseline` takes an earlier evaluation, or the path of its JSON.")
    given = Settings(
        score=by_field(score, "`score`"),
        min_valid=None if min_valid is None else Setting(min_valid, "`min_valid`"),
        min_accuracy=by_field(min_accuracy, "`min_accuracy`"),
        min_f1=by_field(min_f1, "`min_f1`"),
        sure=by_field(sure, "`sure`"),
    )
    if isinstance(rows, AsyncIterable):
        rows = [row async for row in rows]
    plan = plan_evaluation(program, rows, given, baseline, max_rows, sheet=sheet)
    return await evaluate(
        program,
        plan,
        [options],
        host=host,
        fresh=fresh,
        concurrency=concurrency,
        requests_per_minute=rpm,
    )
