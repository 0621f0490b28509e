"""What `eval`, `tune` and `batch` share: their flags and their progress bar."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, Task, TextColumn, TimeRemainingColumn
from rich.text import Text

from surestep.cli.console import stderr

DataFile = Annotated[
    Path,
    typer.Argument(
        metavar="DATA", help="The rows: CSV, TSV, .xlsx, JSON Lines, a JSON array, or a folder of files."
    ),
]
Concurrency = Annotated[int, typer.Option("--concurrency", metavar="N", help="How many rows run at a time.")]
RequestsPerMinute = Annotated[
    float | None, typer.Option("--rpm", metavar="N", help="At most this many model requests a minute.")
]
MaxRows = Annotated[
    int | None, typer.Option("--max-rows", metavar="N", min=1, help="Runs only the first N rows.")
]
Decimal = Annotated[
    Literal[".", ","] | None,
    typer.Option("--decimal", metavar="MARK", help="The decimal mark of a table's numbers: . or ,"),
]
Sheet = Annotated[
    str | None, typer.Option("--sheet", metavar="NAME", help="Which sheet of a workbook has the rows.")
]


class _RateColumn(TextColumn):
    def render(self, task: Task) -> Text:
        return Text(f"{task.finished_speed or task.speed or 0:,.1f} rows/s")


def progress_bar(quiet: bool) -> Progress:
    """Drawn only in a terminal. A task's description is shown after its figures."""
    return Progress(
        BarColumn(20),
        MofNCompleteColumn(),
        _RateColumn(""),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=quiet or not stderr.is_terminal,
    )
