"""What `eval` and `tune` share: the flags that say how rows are scored, and how both begin and end."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from surestep.cli.console import one_line, printable, stderr, warn
from surestep.cli.flags import split_pair
from surestep.evaluation.eval_file import eval_file_of
from surestep.evaluation.examples import Examples
from surestep.evaluation.settings import EVERY_FIELD, Setting, Settings
from surestep.spec.bundles import sources_of
from surestep.spec.compiled import Program
from surestep.wording import listed

_BAD_ROWS_SHOWN = 20

LabelledRows = Annotated[
    Path | None, typer.Argument(metavar="DATA", help="The labelled rows, unless the eval file names them.")
]
Score = Annotated[
    list[str] | None,
    typer.Option(
        "--score", metavar="FIELD=HOW", help="exact, text, set, within:N or judge:WORKFLOW. May be repeated."
    ),
]
MinValid = Annotated[
    str | None,
    typer.Option("--min-valid", metavar="SHARE", help="Exits 1 if fewer rows end valid: 0.95 or 95%."),
]
MinAccuracy = Annotated[
    list[str] | None,
    typer.Option(
        "--min-accuracy", metavar="[FIELD=]SHARE", help="Exits 1 if any field, or this one, is less accurate."
    ),
]
MinF1 = Annotated[
    list[str] | None,
    typer.Option(
        "--min-f1", metavar="[FIELD=]SHARE", help="Exits 1 if any set, or this one, has a lower F1."
    ),
]


def settings_of(
    score: list[str] | None,
    min_valid: str | None,
    min_accuracy: list[str] | None,
    min_f1: list[str] | None,
    sure: str | None = None,
) -> Settings:
    scorers = dict(split_pair("--score", pair) for pair in score or ())
    return Settings(
        score={name: Setting(how, "--score") for name, how in scorers.items()},
        min_valid=None if min_valid is None else Setting(min_valid, "--min-valid"),
        min_accuracy=_by_name("--min-accuracy", min_accuracy),
        min_f1=_by_name("--min-f1", min_f1),
        sure=_by_name("--sure", None if sure is None else [sure]),
    )


def _by_name(flag: str, given: list[str] | None) -> dict[str, Setting]:
    pairs = (one.rpartition("=") for one in given or ())
    return {name.strip() or EVERY_FIELD: Setting(share, flag) for name, _, share in pairs}


def files_read(program: Program, examples: Examples) -> list[Path]:
    programs = [program, *(judge.program for judge in examples.judges)]
    return [
        Path(examples.path),
        eval_file_of(program),
        *(path for one in programs for path in sources_of(one)),
    ]


def introduce(examples: Examples, quiet: bool) -> None:
    if not quiet:
        roles = examples.columns.model_dump().items()
        sorting = " ".join(f"{role.capitalize()}: {listed(names, 'and')}." for role, names in roles if names)
        stderr.print(printable(sorting), style="dim")
    for warning in examples.warnings:
        warn(warning)
    for bad in examples.bad_rows[:_BAD_ROWS_SHOWN]:
        warn(f"row {bad.row} is left out: {one_line(bad.error, 400)}")
    if len(examples.bad_rows) > _BAD_ROWS_SHOWN:
        warn(f"{len(examples.bad_rows):,} rows in all are left out. --json lists them.")


def finish(warnings: Sequence[str], unmet: Sequence[str]) -> NoReturn:
    for warning in warnings:
        warn(warning)
    for shortfall in unmet:
        stderr.print(printable(f"failed: {shortfall}"), style="red")
    raise typer.Exit(1 if unmet else 0)
