"""`--report` on `run`, `resume`, `rerun` and `show`."""

from pathlib import Path

from surestep.cli.outputs import announce_report
from surestep.hosts.protocol import Host


async def report_run(path: Path, host: Host, run_id: str) -> None:
    from surestep.report.html import write_run_report

    await write_run_report(path, await host.record(run_id))
    announce_report(path)
