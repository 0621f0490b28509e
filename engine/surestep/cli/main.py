"""The entry point. A subcommand is the function of its name in the module of its name."""

import importlib
import io
import logging
import sys
from typing import Annotated

import typer

from surestep.cli.console import LogHandler, stderr, warn
from surestep.cli.env_file import load_env_file
from surestep.errors import SurestepError, UsageError, WorkflowError

COMMANDS = (
    "init",
    "run",
    "render",
    "validate",
    "graph",
    "schema",
    "test",
    "eval",
    "runs",
    "show",
    "resume",
    "prune",
    "batch",
    "serve",
    "worker",
)
_NEED_ENVIRONMENT = ("run", "eval", "resume", "prune", "batch", "serve", "worker")
"""Without `.env` they might call another model, or change another store."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # Slow to import.

        print(f"surestep {version('surestep')}")
        raise typer.Exit


def _options(
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """LLM workflows written as data: checked before they run, and valid or null when they end."""


def _build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help shows each switch as if it took a `<bool>`.
    )
    # Importing only the command that was asked for keeps start-up short.
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        app.command(name)(getattr(importlib.import_module(f"surestep.cli.{name}"), name))
    return app


def _load_environment(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in COMMANDS or "--help" in arguments:
        return
    try:
        load_env_file()
    except UsageError as error:
        if arguments[0] in _NEED_ENVIRONMENT:
            raise
        warn(f"{error} This command goes on without it.")


def main() -> None:
    debug = "--debug" in sys.argv
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.lastResort = LogHandler(tracebacks=debug)
    try:
        _load_environment(arguments)
        _build_app(arguments)(arguments, prog_name="surestep")
    except Exception as error:
        if debug:
            raise
        sys.exit(_report(error))


def _report(error: Exception) -> int:
    if isinstance(error, WorkflowError):
        from surestep.cli.findings import print_findings

        print_findings(error.diagnostics, stderr)
        return 2
    if isinstance(error, SurestepError | OSError):
        stderr.print(f"error: {error}", style="red")
        return 2
    stderr.print(f"error: {type(error).__name__}: {error} (--debug shows the traceback)", style="red")
    return 1
