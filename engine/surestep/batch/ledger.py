"""A batch into a file, which is kept to one line for each row."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import aclosing

from surestep.batch.earlier import Line, has_begun
from surestep.batch.formats import KEPT, Entry, RowResult
from surestep.batch.output import OutputFile, Span
from surestep.batch.plan import Plan
from surestep.batch.pool import as_finished
from surestep.batch.runner import Batch, Job
from surestep.rows.reader import Row
from surestep.values import Json, dump_json

_TABLES = """
CREATE TABLE kept (row INTEGER PRIMARY KEY, cells TEXT);
CREATE TABLE written (row INTEGER PRIMARY KEY, offset INTEGER, length INTEGER);
"""


class Ledger:
    """Call `plan`, `clear_the_way` and `work_through`. Only the output lasts."""

    def __init__(
        self, batch: Batch, output: OutputFile, scratch: sqlite3.Connection, redo: Collection[str] = ()
    ) -> None:
        """Rows with a status in `redo` get a new run."""
        self.statuses: Counter[str] = Counter()
        self.notes: list[str] = []
        self._batch = batch
        self._output = output
        self._scratch = scratch
        self._plan = Plan(batch, output, scratch, redo, self._keep)
        self._lines_kept = 0
        self._moved = False
        scratch.executescript(_TABLES)

    @property
    def rows(self) -> int:
        return self._plan.rows

    @property
    def left(self) -> int:
        return self.rows - self.statuses.total()

    def plan(self, rows: Iterable[Row], max_rows: int | None = None) -> None:
        """Reads all the data, and changes nothing. Rows past `max_rows` only keep what the file has."""
        self._plan.make(map(self._note_kept_cells, rows), max_rows)
        self.notes += self._plan.notes()

    def clear_the_way(self) -> None:
        """Takes out of the file all that will be written anew, so that it never has a row twice."""
        plan = self._plan
        if plan.loses_results:
            self.notes.append(f"The file as it was is kept as {self._output.keep_copy()}.")
        plan.unbegun.save()
        if self._moved or plan.earlier.header_grew or plan.earlier.records > self._lines_kept:
            self._rewrite()
        else:
            self._output.trim()

    async def work_through(self, on_result: Callable[[RowResult], None]) -> None:
        async with aclosing(as_finished(self._plan.jobs(), self._run, self._batch.concurrency)) as results:
            async for result in results:
                on_result(result)
        offsets = self._scratch.execute("SELECT offset < lag(offset) OVER (ORDER BY row) FROM written")
        if any(is_early for (is_early,) in offsets):
            self._output.rewrite(self._entries())
        else:
            self._output.sync()
        self._plan.unbegun.save()

    def _note_kept_cells(self, row: Row) -> Row:
        if row.kept:
            cells = dump_json(self._output.format.kept(row.kept))
            self._scratch.execute("INSERT INTO kept VALUES (?, ?)", (row.number, cells))
        return row

    def _kept_cells(self, row: int) -> Json:
        found = self._scratch.execute("SELECT cells FROM kept WHERE row = ?", (row,)).fetchone()
        return json.loads(found[0]) if found else {}

    def _keep(self, row: int, line: Line) -> None:
        self._moved |= line.row != row or line.kept != dump_json(self._kept_cells(row))
        self._lines_kept += 1
        self._note_written(row, line.span)
        if row <= self.rows:
            self.statuses[line.status] += 1

    async def _run(self, job: Job) -> RowResult:
        result = await self._batch.run(job)
        entry = self._output.format.entry(result) | {KEPT: self._kept_cells(result.row)}
        if self._output.format.make_room(entry):
            self._rewrite()
        self._note_written(result.row, self._output.append(entry))
        if has_begun(entry):
            self._plan.unbegun.remove(job.run_id)
        self.statuses[result.status] += 1
        return result

    def _note_written(self, row: int, span: Span) -> None:
        self._scratch.execute("REPLACE INTO written VALUES (?, ?, ?)", (row, *span))

    def _entries(self) -> Iterator[Entry]:
        for row, *span in self._scratch.execute("SELECT * FROM written ORDER BY row"):
            yield self._output.read(Span(*span)) | {"row": row, KEPT: self._kept_cells(row)}

    def _rewrite(self) -> None:
        self._output.rewrite(self._entries())
        for span, record in self._output.records():
            self._note_written(int(self._output.format.decode(record)["row"]), span)
