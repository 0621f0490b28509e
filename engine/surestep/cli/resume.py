import asyncio
from functools import partial
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.asking import answer_form
from surestep.cli.hosting import open_host
from surestep.cli.inputs import read_argument
from surestep.cli.outputs import require_writable
from surestep.cli.reporting import reporting
from surestep.cli.results import resume_command
from surestep.cli.terminal import Terminal
from surestep.errors import SurestepError
from surestep.hosts.answers import NO_ANSWER, Reply


def resume(
    run_id: flags.RunId,
    answer: Annotated[
        str | None,
        typer.Option("--answer", metavar="JSON", help="The answer: JSON, @FILE, or - for standard input."),
    ] = None,
    decline: Annotated[bool, typer.Option("--decline", help="Declines to answer.")] = False,
    wait: Annotated[
        str | None,
        typer.Option(
            "--wait",
            metavar="ID",
            help="Which wait is answered. Needed unless it is the run's first and only one.",
        ),
    ] = None,
    by: Annotated[
        str | None, typer.Option("--by", metavar="NAME", help="Who answers. It is kept with the answer.")
    ] = None,
    model: flags.ModelId = None,
    api_base: flags.ApiBase = None,
    api_key: flags.ApiKey = None,
    limits: flags.Limits = None,
    repeat_tools: flags.RepeatTools = False,
    as_json: flags.AsJson = False,
    quiet: flags.Quiet = False,
    events: flags.EventsFile = None,
    report: flags.ReportFile = None,
    store: flags.StorePath = None,
    temporal: flags.TemporalAddress = None,
) -> None:
    """Go on with a run that waits, failed or was interrupted. It uses the workflow as it was saved."""
    hint = partial(_what_it_takes, run_id, wait, store, temporal)
    reply = Reply(NO_ANSWER if answer is None else read_argument("--answer", answer, hint), decline, wait, by)
    options = flags.run_options(model, api_base, api_key, limits, repeat_tools=repeat_tools)
    require_writable({"--events": events, "--report": report}, store or flags.DEFAULT_STORE)
    with Terminal(resume_command(run_id, store, temporal), quiet, events) as terminal:
        terminal.listen(options)
        host = terminal.enter_context(open_host(store, temporal, create=False))
        with reporting(report, terminal, host, lambda: run_id):
            result = terminal.see_through(host.resume(run_id, options, reply), host, options)
            ending = terminal.conclude(result, as_json)
        raise ending


def _what_it_takes(run_id: str, wait: str | None, store: str | None, temporal: str | None) -> str:
    """Empty where a bare word, once it is spelt as JSON, may be the answer."""
    try:
        with open_host(store, temporal, create=False) as host:
            waiting = asyncio.run(host.read(run_id)).waiting
    except SurestepError:
        return ""
    forms = {answer_form(one) for one in waiting if wait in (None, one.id)}
    form = forms.pop() if len(forms) == 1 else ""
    return f"This question takes --answer {form}." if form.startswith(("'{", "'[", "NUMBER")) else ""
