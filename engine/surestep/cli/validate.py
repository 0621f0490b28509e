"""`surestep validate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from surestep.cli import flags
from surestep.cli.findings import check_and_print
from surestep.cli.fixing import fix_files
from surestep.cli.loading import parse_vars


def validate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Workflow files, or folders to search for them.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    format: Annotated[
        Literal["text", "json", "github", "sarif"], typer.Option(help="How to print the findings.")
    ] = "text",
    fix: Annotated[
        bool, typer.Option("--fix", help="First correct, in the files, each slip that has only one reading.")
    ] = False,
    profile: flags.Profile = None,
    vars: flags.Vars = None,
) -> None:
    """Check workflows without running them. Needs no key, model or network."""
    overrides = parse_vars(vars)
    if fix:
        fix_files(paths)
    raise typer.Exit(check_and_print(paths, strict, format, profile, overrides))
