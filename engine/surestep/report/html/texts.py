"""How much of a run a report keeps, and the table that holds each of its texts once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from surestep.values import Json, dump_json

Kept = TypeVar("Kept")

_DATA_URL = re.compile(r"(data:[\w.+/;=-]{0,100};base64,)([A-Za-z0-9+/=]{100,})")
_ONE_LINE = 72


@dataclass(frozen=True, slots=True)
class Room:
    characters: int
    """Of one text."""
    passes: int
    """Visits and items of one step in one run."""
    entries: int
    """Calls, waits and the like in one visit, wrong rows of one trial, or lines of one list."""


ROOMS = (Room(20_000, 5000, 1000), Room(4000, 200, 1000), Room(4000, 50, 400), Room(1000, 10, 40))
"""A report takes the first of these with which it is small enough."""


class Abridged(str):
    """The two ends of a text, of equal length."""

    left_out: int


class Texts:
    """The page's data names a text by its number here, so a prompt that many calls share is stored once."""

    def __init__(self, room: Room) -> None:
        self.room = room
        self._numbers: dict[str, int] = {}

    @property
    def table(self) -> list[str]:
        return list(self._numbers)

    def text(self, text: str) -> int:
        return self._numbers.setdefault(self.clip(text), len(self._numbers))

    def value(self, value: Json) -> int:
        line = dump_json(value)
        return self.text(line if len(line) <= _ONE_LINE else dump_json(value, indent=2))

    def lines(self, lines: Sequence[object]) -> list[int]:
        head, left_out, tail = both_ends(lines, self.room.entries)
        gap = [f"[… {left_out:,} more left out …]"] if left_out else []
        return [self.text(str(line)) for line in (*head, *gap, *tail)]

    def clip(self, text: str) -> str:
        kept = self.abridge(text)
        if not isinstance(kept, Abridged):
            return kept
        half = len(kept) // 2
        return f"{kept[:half]}\n[… {kept.left_out:,} characters left out …]\n{kept[half:]}"

    def abridge(self, text: str) -> str:
        earlier = text.left_out if isinstance(text, Abridged) else 0
        text = _DATA_URL.sub(lambda url: f"{url[1]}[{len(url[2]) * 3 // 4:,} bytes left out]", text)
        head, left_out, tail = both_ends(text, self.room.characters)
        if not (left_out or earlier):
            return text
        kept = Abridged(f"{head}{tail or ''}")
        kept.left_out = earlier + left_out
        return kept


def both_ends(things: Sequence[Kept], most: int) -> tuple[Sequence[Kept], int, Sequence[Kept]]:
    """The first things, how many are left out after them, and the last."""
    if len(things) <= most:
        return things, 0, ()
    return things[: most // 2], len(things) - most, things[most // 2 - most :]
