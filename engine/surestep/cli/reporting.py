"""`--report` on `run`, `resume`, `rerun` and `show`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import typer

from surestep.cli.outputs import announce_report
from surestep.cli.results import INTERRUPTED
from surestep.cli.terminal import Terminal
from surestep.errors import UnknownRunError
from surestep.hosts.protocol import Host


async def report_run(path: Path, host: Host, run_id: str) -> None:
    from surestep.report.html import write_run_report

    await write_run_report(path, await host.record(run_id))
    announce_report(path)


@contextmanager
def reporting(path: Path | None, terminal: Terminal, host: Host, run_id: Callable[[], str]) -> Iterator[None]:
    """Writes the report once the run has stopped, by itself or by Ctrl-C."""
    try:
        yield
    except typer.Exit as ending:
        if path and ending.exit_code == INTERRUPTED:
            with suppress(UnknownRunError):  # It had not begun.
                terminal.loop.run(report_run(path, host, run_id()))
        raise
    if path:
        terminal.loop.run(report_run(path, host, run_id()))
