"""The entry point: the environment, the subcommand, and errors as messages."""

import gc
import io
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from surestep.cli.console import LogHandler, stderr, warn
from surestep.cli.env_file import load_env_file
from surestep.errors import SurestepError, UsageError, WorkflowError

COMMANDS = (
    "init",
    "run",
    "render",
    "validate",
    "lsp",
    "graph",
    "schema",
    "test",
    "cost",
    "eval",
    "tune",
    "runs",
    "show",
    "resume",
    "rerun",
    "prune",
    "batch",
    "serve",
    "ui",
    "worker",
)
_NEED_ENVIRONMENT = ("run", "eval", "tune", "resume", "rerun", "prune", "batch", "serve", "ui", "worker")
"""Without `.env` they might call another model, or change another store."""


def _load_environment(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in COMMANDS or "--help" in arguments:
        return
    try:
        load_env_file()
    except UsageError as error:
        if arguments[0] in _NEED_ENVIRONMENT:
            raise
        warn(f"{error} This command goes on without it.")


@contextmanager
def _importing() -> Iterator[None]:
    """Modules live as long as the process, so the collector need not search them: now, later or at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _observe(arguments: list[str]) -> None:
    if arguments and arguments[0] in _NEED_ENVIRONMENT and "--help" not in arguments:
        with _importing():
            from surestep.cli.observing import start_logging, start_telemetry

        start_logging()
        # A server's requests are no part of the trace that started it.
        start_telemetry(joins_parent=arguments[0] not in ("serve", "ui", "worker"))


def _dispatch(arguments: list[str]) -> None:
    """Imports only what the command needs, which keeps start-up short."""
    paths = [argument for argument in arguments[1:] if argument != "--strict"]
    # Hooks and editors run this on each save. Typer, with the Pydantic that it loads, would add half again.
    if arguments[:1] == ["validate"] and paths and all(os.path.exists(p) and p[0] != "-" for p in paths):
        with _importing():
            from surestep.cli.findings import check_and_print

        sys.exit(check_and_print(paths, "--strict" in arguments))
    with _importing():
        from surestep.cli.app import build_app

        app = build_app(arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS)
    app(arguments, prog_name="surestep")


def main() -> None:
    debug = "--debug" in sys.argv
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.lastResort = LogHandler(tracebacks=debug)
    try:
        _load_environment(arguments)
        _observe(arguments)
        _dispatch(arguments)
    except KeyboardInterrupt:
        sys.exit(130)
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
