"""`batch --dry-run`: the bad rows, and the most that the others can take. It calls and writes nothing."""

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from surestep.batch.pricing import ReplyPrices
from surestep.batch.spending import Spending
from surestep.check.worst_case import Counting, Most, WorstCase
from surestep.cli.console import counted, one_line, printable, stderr, warn
from surestep.errors import InputError, UsageError
from surestep.hosts.options import Options, check_options
from surestep.interpreter.loop import admit_input
from surestep.rows.reader import Row
from surestep.spec.compiled import Program

_BAD_ROWS_SHOWN = 100


def rehearse(
    program: Program,
    options: Options,
    data: Path,
    read: Callable[[list[str]], Iterator[Row]],
    max_rows: int | None,
    budget: Mapping[str, float],
) -> int:
    """Gives the exit code."""
    check_options(program, options)
    cap = Spending(budget).budget.get("cost")
    counting, most = Counting(ReplyPrices(program, options)), WorstCase()
    notes: list[str] = []
    good = bad = 0
    rows = read(notes)
    for row in islice(rows, max_rows):
        try:
            if not (problem := row.error):
                most += counting.of_run(
                    program.flow, {"input": admit_input(program.flow, row.value)}, options.limits
                )
        except InputError as error:
            problem = str(error)
        good, bad = good + (not problem), bad + bool(problem)
        if problem and bad <= _BAD_ROWS_SHOWN:
            stderr.print(f"row {row.number} is bad: {one_line(problem, 400)}", style="red")
    later = sum(1 for _ in rows)
    if not good + bad:
        raise UsageError(f"{data} has no rows.")
    for note in notes:
        warn(note)
    parts = [
        f"{counted(good, 'row')} can run",
        *[f"{bad:,} bad"] * bool(bad),
        *[f"{later:,} past --max-rows"] * bool(later),
    ]
    for line in (" · ".join(parts), *_bounds(most, cap, "cost" in {*program.flow.limits, *options.limits})):
        print(printable(line))
    stderr.print("Nothing was run or written. Rows that are already done are counted too.", style="dim")
    return 1 if bad else 0


def _bounds(most: WorstCase, cap: float | None, has_cost_limit: bool) -> Iterator[str]:
    if most.replies.causes:
        yield from _unbounded("Model calls", most.replies, "--limit model_calls=N caps each row.")
    else:
        retried = f", or {most.model_calls.amount:,.0f} counting those that fail and are tried again"
        yield f"Model calls: at most {most.replies.amount:,.0f}{retried * (most.model_calls != most.replies)}"
    if most.tool_calls.causes:
        yield from _unbounded("Tool calls", most.tool_calls)
    elif most.tool_calls.amount:
        yield f"Tool calls: at most {most.tool_calls.amount:,.0f}"
    cost = most.cost.within(cap)
    if cost.causes:
        yield from _unbounded(
            "Cost", cost, "--budget cost=USD caps the batch, and --limit cost=USD each row."
        )
    else:
        is_capped = has_cost_limit or cost != most.cost
        dollars = math.ceil(round(cost.amount * 10_000, 6)) / 10_000
        yield f"Cost: at most ${dollars:,.4f}{', and the calls under way when a cap is reached' * is_capped}"


def _unbounded(what: str, most: Most, *advice: str) -> Iterator[str]:
    yield f"{what}: unbounded"
    yield from (f"  {line}" for line in (*sorted(most.causes), *advice))
