"""`--report` on `run`, `resume` and `show`."""

from pathlib import Path

from surestep.cli.outputs import announce_report
from surestep.runner.hosts import Host


async def report_run(path: Path, host: Host, run_id: str) -> None:
    from surestep.report.html import TracedRun, write_run_report

    program, events = await host.program(run_id), await host.events(run_id)
    write_run_report(path, TracedRun(program.flow.name, program, events))
    announce_report(path)
