import asyncio
from typing import Annotated

import typer

from surestep.api.loading import load
from surestep.api.variants import with_settings_of
from surestep.cli import flags
from surestep.cli.console import stderr
from surestep.cli.hosting import open_store
from surestep.cli.loading import parse_vars
from surestep.cli.outputs import require_writable
from surestep.cli.reporting import reporting
from surestep.cli.results import resume_command
from surestep.cli.terminal import Terminal
from surestep.errors import UsageError
from surestep.events import Event, RunStarted
from surestep.hosts.options import Reuse
from surestep.hosts.savings import Savings
from surestep.hosts.sql.host import StoreHost
from surestep.spec.bundles import root_of, sources_of


def rerun(
    run_id: flags.RunId,
    from_step: Annotated[
        str | None,
        typer.Option("--from", metavar="STEP", help="Reuses nothing from this step's first visit on."),
    ] = None,
    fresh: flags.Fresh = False,
    repeat_tools: flags.RepeatTools = False,
    model: flags.ModelId = None,
    api_base: flags.ApiBase = None,
    api_key: flags.ApiKey = None,
    limits: flags.Limits = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
    as_json: flags.AsJson = False,
    quiet: flags.Quiet = False,
    events: flags.EventsFile = None,
    report: flags.ReportFile = None,
    store: flags.StorePath = None,
    temporal: Annotated[str | None, typer.Option("--temporal", hidden=True)] = None,
) -> None:
    """Run today's files on an earlier run's input, and pay only for the calls that have changed."""
    if temporal is not None:
        raise UsageError(
            "A run on Temporal cannot be reused. Start a new one with `surestep run --temporal`."
        )
    savings = Savings()
    options = flags.run_options(
        model, api_base, api_key, limits, repeat_tools=repeat_tools, on_reuse=savings.add
    )
    with open_store(store, create=False) as opened:
        host = StoreHost(opened)
        earlier = host.as_found(asyncio.run(opened.get(run_id)).program)
        program = with_settings_of(earlier, load(root_of(earlier)).program, profile, parse_vars(vars))
        require_writable(
            {"--events": events, "--report": report}, store or flags.DEFAULT_STORE, *sources_of(program)
        )
        with Terminal(None, quiet, events) as terminal:
            new_id = ""

            def on_event(event: Event) -> None:
                nonlocal new_id
                new_id = event.run_id
                if isinstance(event, RunStarted):
                    terminal.how_to_resume = resume_command(event.run_id, store, None)
                terminal.on_event(event)

            terminal.listen(options)
            options.on_event = on_event
            work = host.rerun(program, run_id, options, Reuse((), from_step, fresh))
            with reporting(report, terminal, host, lambda: new_id):
                result = terminal.see_through(work, host, options)
                ending = terminal.conclude(result, as_json)
                if savings.calls and not quiet:
                    stderr.print(str(savings), style="dim")
            raise ending
