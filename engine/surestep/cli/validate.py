"""`surestep validate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from surestep.cli.findings import check_and_print


def validate(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Workflow files, or folders to search for them.")
    ],
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    format: Annotated[
        Literal["text", "json", "github", "sarif"], typer.Option(help="How to print the findings.")
    ] = "text",
) -> None:
    """Check workflows without running them. Needs no key, model or network."""
    raise typer.Exit(check_and_print(paths, strict, format))
