import asyncio
from pathlib import Path

from surestep.cli import flags
from surestep.cli.console import stderr
from surestep.cli.hosting import open_host
from surestep.cli.outputs import require_writable
from surestep.cli.progress import Progress
from surestep.cli.reporting import report_run
from surestep.cli.results import print_result, resume_command
from surestep.hosts.protocol import Host
from surestep.hosts.replay import retell
from surestep.interpreter.result import Result


def show(
    run_id: flags.RunId,
    as_json: flags.AsJson = False,
    report: flags.ReportFile = None,
    store: flags.StorePath = None,
    temporal: flags.TemporalAddress = None,
) -> None:
    """Show what a stored run did, and its result."""
    require_writable({"--report": report}, store or flags.DEFAULT_STORE)
    with open_host(store, temporal, create=False) as host:
        result = asyncio.run(_tell(host, run_id, report, as_json))
    print_result(result, as_json, resume_command(run_id, store, temporal), brief=as_json)


async def _tell(host: Host, run_id: str, report: Path | None, as_json: bool) -> Result:
    if report:
        await report_run(report, host, run_id)
    if as_json:
        return await host.read(run_id)
    record = await host.record(run_id)
    await retell(record, Progress(stderr))
    return record.result
