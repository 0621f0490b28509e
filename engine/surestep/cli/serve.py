import logging
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.console import stderr
from surestep.cli.hosting import open_store
from surestep.cli.loading import parse_vars


def serve(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Workflow files, or folders of them.")],
    host: flags.ListenAddress = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free one.")] = 8000,
    model: flags.ModelId = None,
    api_base: flags.ApiBase = None,
    api_key: flags.ApiKey = None,
    limits: flags.Limits = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, help="How many runs go on at once.")] = 100,
    queue: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many more may wait for their turn.")
    ] = 1_000,
    max_body: Annotated[int, typer.Option(min=1, metavar="BYTES", help="The largest request.")] = 10_000_000,
    user_header: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The header in which your proxy names its user, for `by`."),
    ] = None,
    reveal: Annotated[
        bool, typer.Option("--reveal", help="Lets the console show prompts, vars and exceptions' text.")
    ] = False,
    quiet: flags.Quiet = False,
    store: flags.StorePath = None,
    temporal: flags.TemporalAddress = None,
) -> None:
    """Serve workflows over HTTP. /openapi.json describes the routes."""
    from surestep.server import create_app
    from surestep.server.listening import Server, listen, url_of

    options = flags.run_options(model, api_base, api_key, limits)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        app = create_app(
            paths,
            store=None if temporal else stack.enter_context(open_store(store, create=True)),
            temporal=temporal,
            model=model,
            api_base=api_base,
            api_key=options.api_key,
            limits=options.limits,
            profile=profile,
            vars=parse_vars(vars),
            concurrency=concurrency,
            queue=queue,
            max_body=max_body,
            user_header=user_header,
            reveal=reveal,
        )
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        stderr.print(f"Serving at {url_of(listener)}")
        stderr.print(
            "Open that address for the console, or POST an input to /workflows/NAME/runs.", style="dim"
        )
        with suppress(KeyboardInterrupt):
            Server(app, "warning" if quiet else "info").run([listener])
