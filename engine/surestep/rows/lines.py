"""The lines of a data file, with a way to put some back."""

from collections.abc import Sequence
from typing import NamedTuple, TextIO

from surestep.values import Json

MAX_ROW_LENGTH = 2_000_000


class RowError(Exception):
    """A fault of one row. The rows after it can still be read."""

    def __init__(self, message: str, known: Json = None) -> None:
        super().__init__(message)
        self.known = known
        """As much of the row as is sure, for the columns that are kept."""


class Line(NamedTuple):
    number: int
    text: str


def require_sound(text: str) -> None:
    if len(text) > MAX_ROW_LENGTH:
        raise RowError(f"The row is longer than {MAX_ROW_LENGTH:,} characters, which is the limit.")
    if "\0" in text:
        raise RowError("The row has a NUL character. Remove it, or save the file as UTF-8.")


class Lines:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._count = 0
        self._returned: list[Line] = []

    def take(self) -> Line | None:
        """Of a line past the limit, only enough is kept to show that."""
        if self._returned:
            return self._returned.pop()
        text = rest = self._file.readline(MAX_ROW_LENGTH + 1)
        while rest and not rest.endswith("\n"):
            rest = self._file.readline(MAX_ROW_LENGTH)
        self._count += 1
        # Files that were joined end to end each bring their byte order mark.
        return Line(self._count, text.removeprefix("\ufeff")) if text else None

    def take_filled(self) -> Line | None:
        while (line := self.take()) and not line.text.strip():
            pass
        return line

    def put_back(self, lines: Sequence[Line]) -> None:
        self._returned += reversed(lines)
