"""`batch --dry-run`: the bad rows, and the most that the others can take. It calls and writes nothing."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from surestep.batch.dependencies import unusable_files
from surestep.batch.spending import checked_budget
from surestep.cli.bounds import summary
from surestep.cli.console import one_line, printable, stderr, warn
from surestep.cost.bounds import Usage
from surestep.cost.counting import Counter
from surestep.errors import InputError, UsageError
from surestep.hosts.options import Options, check_options
from surestep.interpreter.loop import admit_input
from surestep.rows.reader import Row
from surestep.spec.compiled import Program
from surestep.values import Json
from surestep.wording import counted, dollars

_BAD_ROWS_SHOWN = 100


def print_dry_run(
    program: Program,
    options: Options,
    data: Path,
    read: Callable[[list[str]], Iterator[Row]],
    max_rows: int | None,
    budget: Mapping[str, float],
) -> int:
    """Gives the exit code."""
    check_options(program, options)
    cap = checked_budget(budget).get("cost")
    counters = [Counter(program, options, faults) for faults in (True, False)]
    totals = [Usage(), Usage()]
    notes: list[str] = []
    good = bad = 0
    doubtful: list[str] = []
    rows = read(notes)
    for row in islice(rows, max_rows and min(max_rows, sys.maxsize)):
        try:
            if not (problem := row.error):
                input = admit_input(program.flow, row.value)
                problem, doubt = _file_faults(program, input)
                doubtful += [f"row {row.number}: {doubt}"] if doubt and not problem else []
            if not problem:
                totals = [
                    total + counter.of_run(input).total.usage
                    for total, counter in zip(totals, counters, strict=True)
                ]
        except InputError as error:
            problem = str(error)
        good, bad = good + (not problem), bad + bool(problem)
        if problem and bad <= _BAD_ROWS_SHOWN:
            stderr.print(f"row {row.number} is bad: {one_line(problem, 400)}", style="red")
    later = sum(1 for _ in rows)
    if not good + bad:
        raise UsageError(f"{data} has no rows.")
    if doubtful:
        first = one_line(doubtful[0], 400)
        notes.append(
            f"A step may meet a file that it can't use, in {counted(len(doubtful), 'row')}. See {first}"
        )
    for note in notes:
        warn(note)
    parts = [
        f"{counted(good, 'row')} can run",
        *[f"{bad:,} bad"] * bool(bad),
        *[f"{later:,} past --max-rows"] * bool(later),
    ]
    worst, smooth = totals
    per_row = {**program.flow.limits, **options.limits}.get("cost")
    caps = [most for most in (cap, per_row and per_row * good) if most is not None]
    for line in (" · ".join(parts), *summary(worst, smooth, min(caps, default=None))):
        print(printable(line))
    if cap is not None and cap < worst.cost.amount < math.inf:
        print(f"--budget stops it at {dollars(cap)}, and the calls under way then.")
    if worst.model_calls.causes:
        print("--limit model_calls=N caps each row.")
    if worst.cost.causes and not caps:
        print("--budget cost=USD caps the batch, and --limit cost=USD each row.")
    stderr.print("Nothing was run or written. Rows that are already done are counted too.", style="dim")
    return 1 if bad else 0


def _file_faults(program: Program, input: Json) -> tuple[str | None, str | None]:
    """One that is sure to fail the row, and one that a route or an `on_error` may spare it."""
    doubt = None
    for step, fault in unusable_files(program, input):
        if step.name == program.flow.start and not step.on_error:
            return fault, None
        doubt = doubt or fault
    return None, doubt
