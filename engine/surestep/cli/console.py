"""Standard error, for progress and messages. Results go to standard output, with plain `print`."""

import logging
import sys
import traceback
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, redirect_stdout

from rich.cells import cell_len, set_cell_size
from rich.console import Console

from surestep.values import shorten

# Text from users and models is never read as markup.
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"}


def tools_aside() -> AbstractContextManager[object]:
    """What a tool prints must not mix with the result."""
    return redirect_stdout(sys.stderr)


def printable(text: str) -> str:
    """Text that cannot move the cursor or recolour a terminal."""
    return text.replace("\r\n", "\n").translate(_CONTROLS)


def one_line(text: str, length: int = 160) -> str:
    return shorten(printable(" ".join(text[: length * 4].split())), length)


def warn(message: str) -> None:
    stderr.print(printable(f"warning: {message}"), style="yellow")


class LogHandler(logging.Handler):
    """Shows what is logged as a warning. Of a traceback it gives the last place, unless asked for all."""

    def __init__(self, tracebacks: bool) -> None:
        super().__init__(logging.WARNING)
        self._tracebacks = tracebacks

    def emit(self, record: logging.LogRecord) -> None:
        if self._tracebacks or not record.exc_info:
            warn(self.format(record))
            return
        places = [f" at {at.filename}:{at.lineno}" for at in traceback.extract_tb(record.exc_info[2])[-1:]]
        warn(f"{record.getMessage().rstrip('.')}{''.join(places)}. --debug shows the traceback.")


def aligned(rows: Iterable[Sequence[str]]) -> list[str]:
    """A table's lines, with each column as wide on the screen as its widest cell."""
    table = [[one_line(cell, 200) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    return ["   ".join(map(set_cell_size, row, widths)).rstrip() for row in table]
