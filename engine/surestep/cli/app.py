"""The command line's parser. A subcommand is the function of its name in the module of its name."""

import importlib
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand


class _Command(TyperCommand):
    """Typer's own help shows an argument in braces, and with its Python type."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = list(filter(None, (each.get_help_record(ctx) for each in self.get_params(ctx))))
        arguments = [(name.split()[0], text) for name, text in records if not name.startswith("-")]
        options = [(name, text) for name, text in records if name.startswith("-")]
        for title, listed in (("Arguments", arguments), ("Options", options)):
            if listed:
                with formatter.section(title):
                    formatter.write_dl(listed)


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
        app.command(name, cls=_Command)(getattr(importlib.import_module(f"surestep.cli.{name}"), name))
    return app
