"""What earlier invocations of a batch left in its output, indexed on disk."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from surestep.batch.formats import KEPT, UNREADABLE, Entry
from surestep.batch.identity import RunIds, content_of, parts_of
from surestep.batch.output import OutputFile, Span
from surestep.values import dump_json

_TABLES = """
CREATE TABLE earlier (
    key TEXT PRIMARY KEY, digest TEXT,
    run_id TEXT, row INTEGER, status TEXT, usage TEXT, kept TEXT, setup TEXT, offset INTEGER, length INTEGER
) WITHOUT ROWID;
CREATE INDEX by_digest ON earlier (digest, row);
CREATE TABLE begun (input TEXT PRIMARY KEY, digest TEXT, run_id TEXT, was INTEGER, row INTEGER) WITHOUT ROWID;
CREATE INDEX begun_by_row ON begun (row, digest);
CREATE INDEX begun_by_earlier_row ON begun (was);
"""


class Line(NamedTuple):
    run_id: str
    row: int
    status: str
    usage: str
    kept: str
    setup: str
    span: Span


def has_begun(entry: Entry) -> bool:
    """A row that is bad, or that a budget kept back, has a line but no run."""
    return entry["status"] != "failed" or bool(entry["stopped_at"])


class EarlierOutput:
    """Each line goes to one row at most, and so does each run that a line names."""

    def __init__(
        self, output: OutputFile, ids: RunIds, scratch: sqlite3.Connection, final: Collection[str]
    ) -> None:
        """A line with a status in `final` is a result."""
        self.records = 0
        self.results = 0
        self.damaged = 0
        self.setup_changed = False
        self.header_grew = False
        self._output = output
        self._ids = ids
        self._scratch = scratch
        self._final = final
        scratch.executescript(_TABLES)

    def read(self) -> None:
        output = self._output
        for span, record in output.records():
            self.records += 1
            try:
                entry = output.format.decode(record)
                named = parts_of(entry["run_id"])
                status, usage = str(entry["status"]), output.format.usage(entry).model_dump_json()
                setup = self._ids.setup if named["setup"] in self._ids.format_1_setups else named["setup"]
                line = Line(
                    named.string, int(entry["row"]), status, usage, dump_json(entry[KEPT]), setup, span
                )
                has_run = has_begun(entry)
            except UNREADABLE:
                if self.records == 1:
                    raise output.not_ours() from None
                self.damaged += bool(record.strip())
                continue
            key, digest = setup + named["work"][len(setup) :], content_of(line.run_id)
            is_new = self._scratch.execute(
                "INSERT OR IGNORE INTO earlier VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (key, digest, *line[:-1], *span),
            )
            if has_run:
                self._scratch.execute(
                    "INSERT OR IGNORE INTO begun VALUES (?, ?, ?, ?, NULL)",
                    (named["row"], digest, line.run_id, line.row),
                )
            self.results += is_new.rowcount and status in self._final
            if setup != self._ids.setup:
                self.setup_changed = True
            else:
                self.header_grew |= output.format.make_room(entry)

    def take_same_work(self, work: str) -> Line | None:
        return self._take("key = ?", work)

    def take_result(self, digest: str) -> Line | None:
        """One that still holds, of a row that is equal in all that the workflow reads."""
        final = ", ".join(f"'{status}'" for status in self._final)
        return self._take(f"digest = ? AND setup = ? AND status IN ({final})", digest, self._ids.setup)

    def take_any(self, digest: str) -> Line | None:
        return self._take("digest = ?", digest)

    def assign_run(self, row: int, input: str) -> None:
        """`input` is the ROW-N part of the run's id."""
        self._scratch.execute("UPDATE begun SET row = ? WHERE input = ?", (row, input))

    def assign_run_of_equal(self, row: int, digest: str) -> None:
        self._scratch.execute(
            "UPDATE begun SET row = :row WHERE NOT EXISTS (SELECT 1 FROM begun WHERE row = :row) "
            "AND input = (SELECT input FROM begun WHERE row IS NULL AND digest = :digest LIMIT 1)",
            {"row": row, "digest": digest},
        )

    def run_of(self, row: int) -> str | None:
        return self._run_where("row = ?", row)

    def unassigned_run_at(self, row: int) -> str | None:
        return self._run_where("was = ? AND +row IS NULL", row)

    def _run_where(self, condition: str, row: int) -> str | None:
        found = self._scratch.execute(f"SELECT run_id FROM begun WHERE {condition}", (row,)).fetchone()
        return found[0] if found else None

    def _take(self, condition: str, *values: str) -> Line | None:
        found = self._scratch.execute(
            "DELETE FROM earlier "
            f"WHERE key = (SELECT key FROM earlier WHERE {condition} ORDER BY row LIMIT 1) "
            "RETURNING run_id, row, status, usage, kept, setup, offset, length",
            values,
        ).fetchall()
        return Line._make((*found[0][:-2], Span(*found[0][-2:]))) if found else None
