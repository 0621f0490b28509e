import asyncio
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.console import stderr
from surestep.cli.hosting import open_store
from surestep.cli.runs import Statuses, WorkflowName, ago, checked_statuses
from surestep.errors import RunBusyError
from surestep.hosts.listing import RunFilter, RunSummary
from surestep.hosts.sql import Store
from surestep.wording import counted


def prune(
    older_than: Annotated[
        str, typer.Option(metavar="AGE", help="Runs unchanged for this long: 30d, 12h, 0s...")
    ],
    statuses: Statuses = None,
    workflow: WorkflowName = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Lists them, and deletes nothing.")] = False,
    store: flags.StorePath = None,
) -> None:
    """Delete old runs. Those that can be resumed are kept, unless --status names them."""
    chosen = checked_statuses(statuses) or ["completed", "degraded", "cancelled"]
    which = RunFilter(
        statuses=chosen, workflows=[workflow] if workflow else (), updated_before=ago(older_than)
    )
    with open_store(store, create=False) as opened:
        old = asyncio.run(opened.page(which, limit=None)).runs
        if dry_run:
            for run in old:
                print(run.run_id)
            return
        print(f"Deleted {counted(asyncio.run(_delete(opened, old)), 'run')}.")


async def _delete(store: Store, runs: list[RunSummary]) -> int:
    deleted = 0
    for run in runs:
        try:
            deleted += await store.delete(run)
        except RunBusyError as busy:
            stderr.print(f"{busy} It is kept.")
    await store.compact()
    return deleted
