"""Where something stands in a user's files."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True, order=True)
class Position:
    """Lines and columns count from 1. `file` is spelt as the user would type it."""

    file: str
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@dataclass(frozen=True, slots=True)
class Source:
    """A piece of text, and the way from an offset in it back to its file, through any YAML quoting."""

    text: str
    locate: Callable[[int], Position]

    @classmethod
    def of_file(cls, text: str, file: str) -> "Source":
        def locate(offset: int) -> Position:
            return Position(file, text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

        return cls(text, locate)
