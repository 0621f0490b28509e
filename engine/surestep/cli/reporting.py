"""`--report` on `run`, `resume` and `show`."""

from pathlib import Path

from surestep.cli.outputs import announce_report
from surestep.events import Event
from surestep.hosts.protocol import Host
from surestep.hosts.replay import retell


async def report_run(path: Path, host: Host, run_id: str) -> None:
    from surestep.report.html import TracedRun, abridged, write_run_report

    record = await host.record(run_id)
    events: list[Event] = []
    await retell(record, lambda event: events.append(abridged(event)))
    write_run_report(path, TracedRun(record.program.flow.name, record.program, events))
    announce_report(path)
