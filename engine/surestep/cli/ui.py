import logging
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

import typer

from surestep.cli import flags
from surestep.cli.console import stderr
from surestep.cli.hosting import open_store
from surestep.cli.loading import parse_vars

_USUAL_PORT = 8700


def ui(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH", help="Workflow files to try, or folders of them.", show_default="."),
    ] = None,
    host: flags.ListenAddress = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            max=65535,
            help="The port to listen on.",
            show_default=f"{_USUAL_PORT}, or any free one",
        ),
    ] = None,
    browser: Annotated[bool, typer.Option("--open/--no-open", help="Opens it in your browser.")] = True,
    model: flags.ModelId = None,
    api_base: flags.ApiBase = None,
    api_key: flags.ApiKey = None,
    limits: flags.Limits = None,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
    store: flags.StorePath = None,
) -> None:
    """Open the console on the local store, to answer questions, look into runs and try workflows."""
    from surestep.server.app import create_local_app
    from surestep.server.listening import Server, listen, url_of

    options = flags.run_options(model, api_base, api_key, limits)
    listener = listen(host, _USUAL_PORT, or_any=True) if port is None else listen(host, port)
    with listener, open_store(store, create=True) as opened:
        app = create_local_app(paths or [Path()], opened, options, profile, parse_vars(vars))
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        url = f"{url_of(listener)}/"
        stderr.print(f"The console is at {url}")
        stderr.print("Ctrl-C stops it.", style="dim")
        if browser and stderr.is_terminal:
            # Some browsers' commands return only when they are closed.
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            Server(app, "warning").run([listener])
