import asyncio
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, get_args

import typer

from surestep.cli import flags
from surestep.cli.console import aligned, stderr
from surestep.cli.hosting import open_store
from surestep.errors import UsageError
from surestep.hosts.listing import TRIAL_PREFIX, Page, RunFilter
from surestep.interpreter.result import Status
from surestep.values import Json, dump_json

Statuses = Annotated[
    list[str] | None, typer.Option("--status", metavar="STATUS", help="Only runs in this status.")
]
WorkflowName = Annotated[
    str | None, typer.Option("--workflow", metavar="NAME", help="Only runs of this workflow.")
]
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def runs(
    statuses: Statuses = None,
    workflow: WorkflowName = None,
    since: Annotated[
        str | None, typer.Option(metavar="AGE", help="Only runs changed within 30m, 12h, 7d...")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=10**9, help="At most this many; 0 for all. A list has 50."),
    ] = None,
    trials: Annotated[
        bool, typer.Option("--trials", help="Only the runs of eval and tune, which are otherwise left out.")
    ] = False,
    export: Annotated[
        Path | None,
        typer.Option("--export", metavar="FILE", help="Writes them as labelled rows: .jsonl, .csv or .xlsx."),
    ] = None,
    answered: Annotated[
        bool, typer.Option("--answered", help="Exports only the rows that a person answered.")
    ] = False,
    step: Annotated[
        str | None, typer.Option("--step", metavar="NAME", help="Exports this step's output as the label.")
    ] = None,
    append: Annotated[
        bool, typer.Option("--append", help="Adds new rows to that file. Those that it has stay as they are.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replaces that file.")] = False,
    as_json: flags.AsJson = False,
    store: flags.StorePath = None,
) -> None:
    """List stored runs, the newest first, or export them as labelled rows."""
    after = None if since is None else ago(since)
    which = RunFilter(
        statuses=checked_statuses(statuses),
        workflows=[workflow] if workflow else (),
        prefixes=[TRIAL_PREFIX] if trials else (),
        without_trials=not trials,
        updated_after=after,
    )
    if export:
        from surestep.cli.exporting import export_runs

        if as_json or trials or (append and overwrite):
            raise UsageError(
                "Give --export without --json or --trials, and with only one of --append and --overwrite."
            )
        export_runs(export, store, which, limit or None, step, answered, append, overwrite)
        return
    if answered or step or append or overwrite:
        raise UsageError("--answered, --step, --append and --overwrite go with --export FILE.")
    most = 50 if limit is None else limit
    page = Page([], None)
    # A folder in which nothing has run yet has no runs. A named store that is missing may be misspelt.
    if store or flags.DEFAULT_STORE.exists():
        with open_store(store, create=False) as opened:
            page = asyncio.run(opened.page(which, limit=most or None))
    rows: list[dict[str, Json]] = [
        {
            "run_id": run.run_id,
            "workflow": run.workflow,
            "status": run.status,
            "created": run.created.isoformat(timespec="seconds"),
            "updated": run.updated.isoformat(timespec="seconds"),
            "unattended": run.is_unattended,
        }
        for run in page.runs
    ]
    if as_json:
        print(dump_json(rows, indent=2))
        return
    for row in rows:
        if row.pop("unattended"):
            row["status"] = "running (unattended)"
    header = ["ID", "WORKFLOW", "STATUS", "CREATED", "UPDATED"]
    print("\n".join(aligned([header, *(list(row.values()) for row in rows)])), flush=True)
    if page.next and limit is None:
        stderr.print(f"These are the newest {most}. --limit 0 lists them all.", style="dim")


def ago(age: str) -> datetime:
    parts = re.fullmatch(r"(\d{1,4})\s*([smhdw])", age.strip().lower())
    if parts is None:
        raise UsageError(f"An age is a number with a unit, such as 30m, 12h or 7d: not {age!r}.")
    return datetime.now(UTC) - timedelta(**{_UNITS[parts[2]]: int(parts[1])})


def checked_statuses(names: list[str] | None) -> list[Status]:
    return [flags.one_of("--status", name, get_args(Status)) for name in names or ()]
