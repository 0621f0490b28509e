"""The bar that `batch`, `eval` and `tune` show as rows finish."""

from rich.progress import BarColumn, MofNCompleteColumn, Progress, Task, TextColumn, TimeRemainingColumn
from rich.text import Text

from surestep.cli.console import stderr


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
