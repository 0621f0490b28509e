"""The command line's parser. A subcommand is the function of its name in the module of its name."""

import importlib
from collections.abc import Sequence
from typing import Annotated

import typer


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


def build_app(commands: Sequence[str]) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich's help shows each switch as if it took a `<bool>`.
    )
    for name in commands:
        app.command(name)(getattr(importlib.import_module(f"surestep.cli.{name}"), name))
    return app
