"""A batch into a file: which rows are done, which are to do, and the file kept to one line for each."""

import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import aclosing
from typing import NamedTuple

from surestep.adapters.needs import needs_of
from surestep.batch.formats import KEPT, UNREADABLE, Entry, RowResult
from surestep.batch.identity import RunIds, content_of, parts_of
from surestep.batch.output import OutputFile, Span
from surestep.batch.pool import as_finished
from surestep.batch.runner import Batch, Job
from surestep.batch.unread import UnreadColumns
from surestep.errors import UsageError
from surestep.interpreter.result import Usage
from surestep.rows.reader import Row
from surestep.values import Json, dump_json

_TABLES = """
CREATE TABLE earlier (
    key TEXT PRIMARY KEY, run_id TEXT, row INTEGER, status TEXT, usage TEXT, offset INTEGER, length INTEGER,
    kept TEXT, setup TEXT, digest TEXT
) WITHOUT ROWID;
CREATE INDEX by_digest ON earlier (digest, row);
CREATE TABLE begun (input TEXT PRIMARY KEY, digest TEXT, run_id TEXT, row INTEGER) WITHOUT ROWID;
CREATE INDEX begun_by_row ON begun (row, digest);
CREATE TABLE kept (row INTEGER PRIMARY KEY, cells TEXT);
CREATE TABLE unplaced (row INTEGER PRIMARY KEY, digest TEXT);
CREATE TABLE written (row INTEGER PRIMARY KEY, offset INTEGER, length INTEGER);
CREATE TABLE to_do (row INTEGER PRIMARY KEY, run_id TEXT, input TEXT, error TEXT, usage TEXT, anew INTEGER);
"""


class _Earlier(NamedTuple):
    """A line that an earlier invocation wrote."""

    run_id: str
    row: int
    status: str
    usage: str
    kept: str
    setup: str
    span: Span


class Ledger:
    """Call `plan`, `clear_the_way` and `work_through`. Only the output file lasts."""

    def __init__(
        self, batch: Batch, output: OutputFile, scratch: sqlite3.Connection, redo: Collection[str] = ()
    ) -> None:
        """Rows with a status in `redo` get a new run."""
        self.statuses: Counter[str] = Counter()
        self.rows = 0
        self.notes: list[str] = []
        self._batch = batch
        self._output = output
        self._scratch = scratch
        self._ids = RunIds(batch.program, batch.options, str(output.real_path), scratch)
        self._unread = UnreadColumns(batch, str(output.real_path))
        # With nowhere to keep a run, nobody can answer it: running it again would only pay again.
        self._final = {"completed", "degraded"} if batch.host else {"completed", "degraded", "waiting"}
        self._redo = redo
        self._redone = 0
        self._records = 0
        self._placed = 0
        self._held_over = 0
        self._damaged = 0
        self._outdated = 0
        self._setup_changed = False
        self._moved = False
        scratch.executescript(_TABLES)

    @property
    def left(self) -> int:
        return self.rows - self.statuses.total()

    def plan(self, rows: Iterable[Row], max_rows: int | None = None) -> None:
        """Reads all the data, and changes nothing. Rows past `max_rows` only keep what the file has."""
        self._read_output()
        for row in rows:
            self.rows += max_rows is None or row.number <= max_rows
            self._place(row)
        self._place_the_rest()
        if self._batch.remote:
            self._require_no_reuse()
        if self._held_over:
            self.notes.append(
                f"{self._held_over:,} results past row {self.rows:,} are from before the workflow changed. "
                "They stay until their rows run again."
            )
        if self._outdated:
            changed = "The workflow, its model or its tools have" if self._setup_changed else "The data has"
            self.notes.append(
                f"{changed} changed: {self._outdated:,} of the results in {self._output.path} "
                f"no longer hold, and are {'run again' if self._setup_changed else 'dropped'}."
            )
        if self._damaged:
            self.notes.append(
                f"{self._damaged:,} of the lines in {self._output.path} are damaged, and are dropped."
            )

    def clear_the_way(self) -> None:
        """Takes out of the file all that will be written anew, so that it never has a row twice."""
        if self._damaged or ((self._outdated or self._redone) and not self._batch.host):
            self.notes.append(f"The file as it was is kept as {self._output.keep_copy()}.")
        if self._moved or self._records > self._placed:
            self._rewrite()
        else:
            self._output.trim()

    async def work_through(self, on_result: Callable[[RowResult], None]) -> None:
        async with aclosing(as_finished(self._jobs(), self._run, self._batch.concurrency)) as results:
            async for result in results:
                on_result(result)
        offsets = self._scratch.execute("SELECT offset < lag(offset) OVER (ORDER BY row) FROM written")
        if any(is_early for (is_early,) in offsets):
            self._output.rewrite(self._entries())
        else:
            self._output.sync()

    def _read_output(self) -> None:
        output = self._output
        for span, record in output.records():
            self._records += 1
            try:
                entry = output.format.decode(record)
                named = parts_of(entry["run_id"])
                status, usage = str(entry["status"]), output.format.usage(entry).model_dump_json()
                setup = self._ids.setup if named["setup"] in self._ids.format_1_setups else named["setup"]
                known = (
                    setup + named["work"][len(setup) :],
                    entry["run_id"],
                    int(entry["row"]),
                    status,
                    usage,
                    *span,
                )
                alike = (dump_json(entry[KEPT]), setup, content_of(named.string))
                has_begun = status != "failed" or bool(entry["stopped_at"])
            except UNREADABLE:
                if self._records == 1:
                    raise output.not_ours() from None
                self._damaged += bool(record.strip())
                continue
            is_new = self._scratch.execute(
                "INSERT OR IGNORE INTO earlier VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (*known, *alike)
            )
            if has_begun:
                begun = named["row"], alike[-1], named.string
                self._scratch.execute("INSERT OR IGNORE INTO begun VALUES (?, ?, ?, NULL)", begun)
            self._outdated += is_new.rowcount and status in self._final
            if setup != self._ids.setup:
                self._setup_changed = True
            else:
                self._moved |= output.format.make_room(entry)

    def _place(self, row: Row) -> None:
        run_id = self._ids.next_for(row)
        if digest := self._unread.digest_without(row):
            run_id += f"+{digest}"
        if row.kept:
            cells = dump_json(self._output.format.kept(row.kept))
            self._scratch.execute("INSERT INTO kept VALUES (?, ?)", (row.number, cells))
        parts, earlier = parts_of(run_id), None
        if self._records:
            self._scratch.execute("UPDATE begun SET row = ? WHERE input = ?", (row.number, parts["row"]))
            earlier = self._claim("key = ?", parts["work"])
        if not earlier:
            self._scratch.execute("INSERT INTO unplaced VALUES (?, ?)", (row.number, content_of(run_id)))
        elif row.number > self.rows or (earlier.status in self._final and not self._is_redone(earlier)):
            self._take_over(row.number, earlier)
            return
        if row.number <= self.rows:
            self._scratch.execute(
                "INSERT INTO to_do VALUES (?, ?, ?, ?, NULL, 0)",
                (row.number, run_id, dump_json(row.value), row.error),
            )
        if earlier and self._is_redone(earlier):
            self._run_anew(row.number, earlier)
        elif earlier:
            # The earlier id, since the file may have been written under another name.
            self._scratch.execute(
                "UPDATE to_do SET run_id = ?, usage = ? WHERE row = ?",
                (earlier.run_id, earlier.usage, row.number),
            )

    def _is_redone(self, earlier: _Earlier) -> bool:
        return self._batch.fresh or earlier.status in self._redo

    def _run_anew(self, row: int, earlier: _Earlier) -> None:
        self._outdated -= earlier.status in self._final and earlier.setup == self._ids.setup
        self._redone += 1
        self._scratch.execute("UPDATE to_do SET anew = 1 WHERE row = ?", (row,))

    def _place_the_rest(self) -> None:
        """Once every row has had its own result, one that was edited where nothing reads takes another."""
        final = ", ".join(f"'{status}'" for status in self._final)
        for number, digest in (
            self._scratch.execute("SELECT * FROM unplaced ORDER BY row") if self._records else ()
        ):
            self._scratch.execute(
                "UPDATE begun SET row = ?1 WHERE NOT EXISTS (SELECT 1 FROM begun WHERE row = ?1) "
                "AND input = (SELECT input FROM begun WHERE row IS NULL AND digest = ?2 LIMIT 1)",
                (number, digest),
            )
            if earlier := self._claim(
                f"digest = ? AND setup = ? AND status IN ({final})", digest, self._ids.setup
            ):
                if number <= self.rows and self._is_redone(earlier):
                    self._run_anew(number, earlier)
                    continue
                self._scratch.execute("DELETE FROM to_do WHERE row = ?", (number,))
                self._take_over(number, earlier)
            elif number > self.rows and (earlier := self._claim("digest = ?", digest)):
                self._held_over += earlier.setup != self._ids.setup
                self._moved |= self._output.format.make_room(self._output.read(earlier.span))
                self._take_over(number, earlier)
            elif self._redo and (earlier := self._claim("digest = ?", digest)) and self._is_redone(earlier):
                self._run_anew(number, earlier)

    def _require_no_reuse(self) -> None:
        """Workers can't read another run, so rows would quietly be paid for again, side effects included."""
        batch = self._batch
        again = [
            job.anew for job in self._jobs() if job.previous and (job.anew or job.previous != job.run_id)
        ]
        if not batch.fresh and not all(again):
            raise UsageError(
                f"{again.count(False):,} rows have run before, and have changed since. "
                "On Temporal no call can be reused: pass --fresh to pay for all rows again."
            )
        tools = [tool.name for tool in needs_of(batch.program).tools if not tool.idempotent]
        if again and tools and not batch.options.repeat_tools:
            raise UsageError(
                f"{len(again):,} rows may have run `{tools[0]}`, which has side effects. "
                "On Temporal its outcome cannot be reused: pass --repeat-tools to let it run again."
            )

    def _claim(self, condition: str, *values: str) -> _Earlier | None:
        """Each line of the file goes to one row at most."""
        found = self._scratch.execute(
            "DELETE FROM earlier "
            f"WHERE key = (SELECT key FROM earlier WHERE {condition} ORDER BY row LIMIT 1) "
            "RETURNING run_id, row, status, usage, kept, setup, offset, length",
            values,
        ).fetchall()
        if not found:
            return None
        earlier = _Earlier._make((*found[0][:-2], Span(*found[0][-2:])))
        if earlier.setup == self._ids.setup and not self._is_redone(earlier):
            self._batch.spending.add(Usage.model_validate_json(earlier.usage))
        return earlier

    def _take_over(self, row: int, earlier: _Earlier) -> None:
        self._outdated -= earlier.status in self._final
        self._moved |= earlier.row != row or earlier.kept != dump_json(self._kept(row))
        self._placed += 1
        self._note_written(row, earlier.span)
        if row <= self.rows:
            self.statuses[earlier.status] += 1

    def _kept(self, row: int) -> Json:
        found = self._scratch.execute("SELECT cells FROM kept WHERE row = ?", (row,)).fetchone()
        return json.loads(found[0]) if found else {}

    def _jobs(self) -> Iterator[Job]:
        rows = self._scratch.execute(
            "SELECT row, to_do.run_id, to_do.input, error, usage, begun.run_id, anew "
            "FROM to_do LEFT JOIN begun USING (row) ORDER BY row"
        )
        for number, run_id, input, error, usage, previous, anew in rows:
            spent = usage and Usage.model_validate_json(usage)
            yield Job(Row(number, json.loads(input), error), run_id, spent, previous, bool(anew))

    async def _run(self, job: Job) -> RowResult:
        result = await self._batch.run(job)
        entry = self._output.format.entry(result) | {KEPT: self._kept(result.row)}
        if self._output.format.make_room(entry):
            self._rewrite()
        self._note_written(result.row, self._output.append(entry))
        self.statuses[result.status] += 1
        return result

    def _note_written(self, row: int, span: Span) -> None:
        self._scratch.execute("REPLACE INTO written VALUES (?, ?, ?)", (row, *span))

    def _entries(self) -> Iterator[Entry]:
        for row, *span in self._scratch.execute("SELECT * FROM written ORDER BY row"):
            yield self._output.read(Span(*span)) | {"row": row, KEPT: self._kept(row)}

    def _rewrite(self) -> None:
        self._output.rewrite(self._entries())
        for span, record in self._output.records():
            self._note_written(int(self._output.format.decode(record)["row"]), span)
