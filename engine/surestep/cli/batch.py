import asyncio
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from surestep.batch.endings import result_field
from surestep.batch.formats import RowResult, format_for
from surestep.batch.ledger import Ledger
from surestep.batch.pool import DEFAULT_CONCURRENCY
from surestep.batch.runner import Batch
from surestep.batch.scratch import scratch_database
from surestep.batch.spending import Spending
from surestep.batch.workbook_output import open_output
from surestep.cli import flags
from surestep.cli.console import one_line, stderr, warn
from surestep.cli.dry_run import print_dry_run
from surestep.cli.hosting import open_host
from surestep.cli.loading import load_program
from surestep.cli.outputs import require_writable
from surestep.cli.progress_bar import progress_bar
from surestep.cli.results import EXIT_CODES, INTERRUPTED, command_line, resume_command
from surestep.errors import UsageError
from surestep.hosts.savings import held_back_message
from surestep.rows.inputs import read_inputs
from surestep.spec.bundles import sources_of
from surestep.wording import counted, dollars

_REDOABLE = ("completed", "degraded", "failed", "waiting", "cancelled")
_FAILURES_SHOWN = 10
_SECONDS_BETWEEN_LOG_LINES = 30


def batch(
    file: flags.WorkflowFile,
    data: flags.DataFile,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out", metavar="FILE", help="The results: JSON Lines, or a table if .xlsx, .csv or .tsv."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            "--keep", metavar="COLUMN", help="Copies a column of the data to the results. Repeatable."
        ),
    ] = None,
    max_rows: flags.MaxRows = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Checks the rows and bounds the calls and cost. Runs nothing.")
    ] = False,
    redo: Annotated[
        list[str] | None,
        typer.Option("--redo", metavar="STATUS", help="Runs the rows of this status anew. Repeatable."),
    ] = None,
    fresh: flags.Fresh = False,
    repeat_tools: flags.RepeatTools = False,
    concurrency: flags.Concurrency = DEFAULT_CONCURRENCY,
    rpm: flags.RequestsPerMinute = None,
    budget: Annotated[
        list[str] | None,
        typer.Option(
            "--budget", metavar="KEY=VALUE", help="Caps the whole batch: tokens, or cost in dollars."
        ),
    ] = None,
    decimal: flags.Decimal = None,
    sheet: flags.Sheet = None,
    model: flags.ModelId = None,
    api_base: flags.ApiBase = None,
    api_key: flags.ApiKey = None,
    limits: flags.Limits = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
    quiet: flags.Quiet = False,
    store: flags.StorePath = None,
    no_store: flags.NoStore = False,
    temporal: flags.TemporalAddress = None,
) -> None:
    """Run a workflow for each row, and go on when run again. Exits 1, 4, 3 or 0, as its worst row does."""
    program = load_program(file, profile, vars)
    options = flags.run_options(model, api_base, api_key, limits, repeat_tools=repeat_tools)
    redone = [flags.one_of("--redo", name, _REDOABLE) for given in redo or () for name in given.split(",")]
    # A file's name is all that says which one a result is for.
    kept = list(dict.fromkeys(keep or ["name"] * data.is_dir()))
    read = partial(read_inputs, str(data), program.flow.input, decimal=decimal, sheet=sheet, keep=kept)
    output_format = out and format_for(out, result_field(program.flow), kept)
    if dry_run:
        raise typer.Exit(
            print_dry_run(program, options, data, read, max_rows, flags.parse_limits(budget, "--budget"))
        )
    if not out or not output_format:
        raise UsageError("Name the file for the results, with --out FILE.")
    if out.resolve().is_relative_to(data.resolve()) and data.is_dir():
        raise UsageError(f"--out lies in {data}, where it would be read as a row. Choose a file outside it.")
    require_writable({"--out": out}, data, store or flags.DEFAULT_STORE, *sources_of(program))
    with ExitStack() as stack:
        in_memory = no_store and temporal is None
        rows = Batch(
            program,
            options,
            None if in_memory else stack.enter_context(open_host(store, temporal, create=True)),
            concurrency=concurrency,
            requests_per_minute=rpm,
            budget=flags.parse_limits(budget, "--budget"),
            remote=temporal is not None,
            fresh=fresh,
        )
        output = stack.enter_context(open_output(out, output_format))
        ledger = Ledger(rows, output, stack.enter_context(closing(scratch_database())), redone)
        try:
            ledger.plan(read(ledger.notes), max_rows)
            if not ledger.rows:
                raise UsageError(f"{data} has no rows.")
            asyncio.run(_attend(rows, ledger, quiet))
        except KeyboardInterrupt:
            how = ", without --fresh," if fresh else ", without --redo," if redone else ""
            stderr.print(f"\nInterrupted. Run the same command again{how} to go on.", style="yellow")
            raise typer.Exit(INTERRUPTED) from None
    if not quiet:
        stderr.print(f"{counted(ledger.rows, 'row')} in {out} · {_standing(ledger, rows.spending)}")
    if rows.savings.calls and not quiet:
        stderr.print(str(rows.savings))
    if rows.held_back:
        warn(held_back_message(rows.held_back))
    if ledger.statuses["failed"] and (refusal := rows.spending.refusal()):
        warn(refusal)
    if ledger.statuses["waiting"] and not in_memory:
        how = resume_command("RUN_ID", store, temporal)
        console = "" if temporal else f"{command_line(['ui'], store, None)}, or "
        stderr.print(f"To answer the waiting rows: {console}{how} --answer JSON --wait ID")
        stderr.print("Then run the batch again.")
    codes = {EXIT_CODES[status] for status in ledger.statuses}
    raise typer.Exit(next((code for code in (1, 4, 3) if code in codes), 0))


async def _attend(rows: Batch, ledger: Ledger, quiet: bool) -> None:
    if ledger.left:
        await rows.get_ready()
    ledger.clear_the_way()
    for note in ledger.notes:
        warn(note)
    done = ledger.rows - ledger.left
    if done and not quiet:
        stderr.print(f"{done:,} of {ledger.rows:,} rows are already done.", style="dim")
    failures, logged_at = 0, time.monotonic()
    with progress_bar(quiet) as bar:
        task = bar.add_task("", total=ledger.rows, completed=done)

        def on_result(result: RowResult) -> None:
            nonlocal failures, logged_at
            if result.status == "failed" and result.error != rows.spending.refusal():
                failures += 1
                if failures <= _FAILURES_SHOWN:
                    stderr.print(f"row {result.row} failed: {one_line(result.error or '', 400)}", style="red")
            if not bar.disable:
                bar.update(task, advance=1, description=_standing(ledger, rows.spending))
            elif not quiet and time.monotonic() - logged_at >= _SECONDS_BETWEEN_LOG_LINES:
                logged_at = time.monotonic()
                stderr.print(f"{ledger.left:,} rows left · {_standing(ledger, rows.spending)}")

        await ledger.work_through(on_result)


def _standing(ledger: Ledger, spending: Spending) -> str:
    parts = [f"{count:,} {status}" for status, count in sorted(ledger.statuses.items())]
    tokens, cost = spending.amounts["tokens"], spending.amounts["cost"]
    return " · ".join(parts + [f"{tokens:,.0f} tokens"] * bool(tokens) + [dollars(cost)] * bool(cost))
