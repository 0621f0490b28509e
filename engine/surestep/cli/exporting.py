"""`runs --export`."""

import asyncio
from contextlib import closing
from pathlib import Path

import typer

from surestep.batch.scratch import scratch_database
from surestep.cli import flags
from surestep.cli.console import printable, stderr, warn
from surestep.cli.hosting import open_store
from surestep.cli.outputs import require_writable
from surestep.errors import UsageError
from surestep.evaluation.export import Export
from surestep.evaluation.export_files import append_rows, require_format, write_rows
from surestep.hosts.listing import RunFilter
from surestep.hosts.sql.host import StoreHost
from surestep.wording import counted


def export_runs(
    path: Path,
    store: str | None,
    which: RunFilter,
    limit: int | None,
    step: str | None,
    answered: bool,
    append: bool,
    overwrite: bool,
) -> None:
    require_format(path, append)
    require_writable({"--export": path}, store or flags.DEFAULT_STORE)
    has_rows = path.exists() and path.stat().st_size > 0
    if has_rows and not (append or overwrite):
        raise UsageError(
            f"{path} exists, and was left as it is. Add to it with --append, or replace it with --overwrite."
        )
    with open_store(store, create=False) as opened, closing(scratch_database()) as scratch:
        export, differing = Export(scratch, step, answered), 0
        asyncio.run(export.gather(StoreHost(opened), which, limit))
        reasons = ", ".join(f"{counted(count, 'run')} {why}" for why, count in export.left_out.items())
        left_out = f" Left out: {reasons}." if reasons else ""
        if next(export.rows(), None) is None:
            why = left_out or " No stored run matches: `surestep runs` lists them."
            stderr.print(printable(f"There is no row to export, so {path} was not written.{why}"))
            raise typer.Exit(0 if has_rows and append else 1)
        if has_rows and append:
            counts, differing = append_rows(path, export, scratch)
            if known := sum(1 for _ in export.rows()) - counts.total():
                left_out = f" It already had {counted(known, 'row')} with the same input.{left_out}"
        else:
            counts = write_rows(path, export)
    whose = f"{counts[True]:,} answered by a person, and {counts[False]:,} by the workflow alone"
    stderr.print(printable(f"Wrote {counted(counts.total(), 'row')} to {path}: {whose}.{left_out}"))
    if differing:
        warn(f"{path} has other labels for {differing:,} of these inputs. It keeps its own.")
