from pathlib import Path
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.hosting import open_host
from surestep.cli.inputs import read_input
from surestep.cli.loading import load_program
from surestep.cli.outputs import require_writable
from surestep.cli.recording import Recording
from surestep.cli.reporting import reporting
from surestep.cli.results import resume_command
from surestep.cli.terminal import Terminal
from surestep.hosts.memory import MemoryHost
from surestep.hosts.options import check_options, checked_run_id
from surestep.interpreter.loop import admit_input
from surestep.spec.bundles import sources_of


def run(
    file: flags.WorkflowFile,
    input: flags.Input = None,
    settings: flags.Settings = None,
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
    no_store: flags.NoStore = False,
    run_id: Annotated[
        str | None,
        typer.Option("--run-id", metavar="ID", help="Names the run. Repeating it starts no second one."),
    ] = None,
    temporal: flags.TemporalAddress = None,
    record: Annotated[
        Path | None, typer.Option("--record", metavar="FILE", help="Saves the run there, as a test case.")
    ] = None,
) -> None:
    """Run a workflow. Exits 0 completed, 1 failed, 2 bad workflow or input, 3 degraded, 4 waiting."""
    program = load_program(file, profile, vars)
    value = admit_input(program.flow, read_input(input, settings, program.flow.input))
    options = flags.run_options(model, api_base, api_key, limits)
    check_options(program, options)
    run_id = checked_run_id(run_id)
    input_file = [Path(input[1:])] if input and input.startswith("@") else []
    read = [*sources_of(program), store or flags.DEFAULT_STORE, *input_file]
    require_writable({"--record": record, "--events": events, "--report": report}, *read)
    recording = record and Recording(record, file, program, temporal)
    in_memory = no_store and temporal is None
    with Terminal(None if in_memory else resume_command(run_id, store, temporal), quiet, events) as terminal:
        terminal.listen(options)
        options = recording.watching(options) if recording else options
        host = MemoryHost() if in_memory else terminal.enter_context(open_host(store, temporal, create=True))
        with reporting(report, terminal, host, lambda: run_id):
            result = terminal.see_through(host.start(program, value, options, run_id), host, options)
            ending = terminal.conclude(result, as_json)
        if recording and not terminal.loop.run(recording.save(value, options, result)):
            raise typer.Exit(ending.exit_code or 1)
        raise ending
