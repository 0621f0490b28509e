"""Rows whose lines have left the output, and whose next runs may not have begun when a batch stops."""

import sqlite3
from contextlib import suppress
from typing import NamedTuple

from surestep.batch.identity import RUN_ID, parts_of
from surestep.batch.output import OutputFile


class Past(NamedTuple):
    previous: str | None = None
    """The run that the row's line named."""
    given_up: str | None = None
    """The row's latest run, when it was told to run anew."""


class UnbegunRows:
    """Without them, the next invocation would bring a given-up result back, or repeat a side effect."""

    def __init__(self, output: OutputFile, scratch: sqlite3.Connection) -> None:
        self._output = output
        self._scratch = scratch
        self._is_empty = True
        scratch.execute(
            "CREATE TABLE unbegun (input TEXT PRIMARY KEY, previous TEXT, given_up TEXT) WITHOUT ROWID"
        )

    def read(self) -> None:
        for line in self._output.read_note():
            # A damaged line says no more than a missing one.
            with suppress(ValueError):
                input, previous, given_up = line.rstrip("\n").split("\t")
                self._put(input, Past(previous if RUN_ID.fullmatch(previous) else None, given_up or None))

    def save(self) -> None:
        rows = self._scratch.execute("SELECT * FROM unbegun")
        self._output.write_note("\t".join(cell or "" for cell in row) for row in rows)

    def past_of(self, run_id: str) -> Past:
        if self._is_empty:
            return Past()
        query = "SELECT previous, given_up FROM unbegun WHERE input = ?"
        return Past(*self._scratch.execute(query, (parts_of(run_id)["row"],)).fetchone() or ())

    def add(self, run_id: str, past: Past) -> None:
        self._put(parts_of(run_id)["row"], past)

    def remove(self, run_id: str) -> None:
        if not self._is_empty:
            self._scratch.execute("DELETE FROM unbegun WHERE input = ?", (parts_of(run_id)["row"],))

    def _put(self, input: str, past: Past) -> None:
        self._is_empty = False
        self._scratch.execute("REPLACE INTO unbegun VALUES (?, ?, ?)", (input, *past))
