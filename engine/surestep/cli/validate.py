"""`surestep validate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from surestep.cli import flags
from surestep.cli.findings import check_and_print
from surestep.cli.loading import parse_vars


def validate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Workflow files, or folders to search for them.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    format: Annotated[
        Literal["text", "json", "github", "sarif"], typer.Option(help="How to print the findings.")
    ] = "text",
    profile: flags.Profile = None,
    vars: flags.Vars = None,
) -> None:
    """Check workflows without running them. Needs no key, model or network."""
    raise typer.Exit(check_and_print(paths, strict, format, profile, parse_vars(vars)))
