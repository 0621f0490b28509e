"""Which rows of the data keep a line of the output, and which are to run."""

import asyncio
import json
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator

from surestep.adapters.needs import needs_of
from surestep.batch.earlier import EarlierOutput, Line
from surestep.batch.identity import RunIds, content_of, parts_of
from surestep.batch.output import OutputFile
from surestep.batch.runner import Batch, Job
from surestep.batch.unbegun import Past, UnbegunRows
from surestep.batch.unread import UnreadColumns
from surestep.errors import UsageError
from surestep.interpreter.result import Usage
from surestep.rows.reader import Row
from surestep.values import Json, dump_json

_TABLES = """
CREATE TABLE unplaced (row INTEGER PRIMARY KEY, digest TEXT, input TEXT);
CREATE TABLE to_do (row INTEGER PRIMARY KEY, run_id TEXT, input TEXT, error TEXT, usage TEXT, anew INTEGER);
"""


class Plan:
    def __init__(
        self,
        batch: Batch,
        output: OutputFile,
        scratch: sqlite3.Connection,
        redo: Collection[str],
        keep: Callable[[int, Line], None],
    ) -> None:
        """Rows with a status in `redo` get a new run. `keep` is told of each row that keeps a line."""
        self.rows = 0
        self._batch = batch
        self._output = output
        self._scratch = scratch
        self._redo = redo
        self._keep = keep
        self._ids = RunIds(batch.program, batch.options, str(output.real_path), scratch)
        self._unread = UnreadColumns(batch, str(output.real_path))
        # With nowhere to keep a run, nobody can answer it: running it again would only pay again.
        self._final = {"completed", "degraded"} if batch.host else {"completed", "degraded", "waiting"}
        self.earlier = EarlierOutput(output, self._ids, scratch, self._final)
        self.unbegun = UnbegunRows(output, scratch)
        self._redone = 0
        self._held_over = 0
        self._outdated = 0
        scratch.executescript(_TABLES)

    @property
    def loses_results(self) -> bool:
        """Whether the output has something that is dropped, and that is kept nowhere else."""
        return bool(self.earlier.damaged or ((self._outdated or self._redone) and not self._batch.host))

    def make(self, rows: Iterable[Row], max_rows: int | None) -> None:
        """Rows past `max_rows` only keep what the file has."""
        self.earlier.read()
        self.unbegun.read()
        self._outdated = self.earlier.results
        for row in rows:
            self.rows += max_rows is None or row.number <= max_rows
            self._place(row)
        if self.earlier.records:
            self._place_the_rest()
        asyncio.run(self._trace_the_jobs())
        if self._batch.remote:
            self._require_no_reuse()

    def notes(self) -> Iterator[str]:
        earlier, path = self.earlier, self._output.path
        if self._held_over:
            yield (
                f"{self._held_over:,} results past row {self.rows:,} are from before the workflow changed. "
                "They stay until their rows run again."
            )
        if self._outdated:
            changed = "The workflow, its model or its tools have" if earlier.setup_changed else "The data has"
            yield (
                f"{changed} changed: {self._outdated:,} of the results in {path} "
                f"no longer hold, and are {'run again' if earlier.setup_changed else 'dropped'}."
            )
        if earlier.damaged:
            yield f"{earlier.damaged:,} of the lines in {path} are damaged, and are dropped."

    def jobs(self) -> Iterator[Job]:
        for number, run_id, input, error, usage, anew in self._scratch.execute(
            "SELECT * FROM to_do ORDER BY row"
        ):
            spent = usage and Usage.model_validate_json(usage)
            previous = self.unbegun.past_of(run_id).previous
            yield Job(Row(number, json.loads(input), error), run_id, spent, previous, bool(anew))

    def _place(self, row: Row) -> None:
        run_id = self._ids.next_for(row)
        if digest := self._unread.digest_without(row):
            run_id += f"+{digest}"
        parts, line = parts_of(run_id), None
        if self.earlier.records:
            self.earlier.assign_run(row.number, parts["row"])
            line = self._charged(self.earlier.take_same_work(parts["work"]))
        if not line:
            input = dump_json(row.value) if row.number > self.rows and self.earlier.records else None
            self._scratch.execute(
                "INSERT INTO unplaced VALUES (?, ?, ?)", (row.number, content_of(run_id), input)
            )
        elif row.number > self.rows or (line.status in self._final and not self._is_redone(line)):
            self._take_over(row.number, line)
            return
        if row.number <= self.rows:
            self._scratch.execute(
                "INSERT INTO to_do VALUES (?, ?, ?, ?, NULL, 0)",
                (row.number, run_id, dump_json(row.value), row.error),
            )
        if line and self._is_redone(line):
            self._run_anew(row.number, line)
        elif line:
            # The earlier id, since the file may have been written under another name.
            self._scratch.execute(
                "UPDATE to_do SET run_id = ?, usage = ? WHERE row = ?", (line.run_id, line.usage, row.number)
            )

    def _place_the_rest(self) -> None:
        """Once every row has had its own result, one that was edited where nothing reads takes another."""
        earlier = self.earlier
        for number, digest in self._scratch.execute("SELECT row, digest FROM unplaced ORDER BY row"):
            earlier.assign_run_of_equal(number, digest)
            if line := self._charged(earlier.take_result(digest)):
                if number <= self.rows and self._is_redone(line):
                    self._run_anew(number, line)
                    continue
                self._scratch.execute("DELETE FROM to_do WHERE row = ?", (number,))
                self._take_over(number, line)
            elif number > self.rows and (line := self._charged(earlier.take_any(digest))):
                self._hold_over(number, line)
            elif self._redo and (line := self._charged(earlier.take_any(digest))) and self._is_redone(line):
                self._run_anew(number, line)
        if earlier.setup_changed:
            asyncio.run(self._hold_over_the_rest())

    async def _hold_over_the_rest(self) -> None:
        """Rows past `max_rows` keep their lines even if the workflow has come to read other columns."""
        earlier = self.earlier
        for number, input in self._scratch.execute(
            "SELECT row, input FROM unplaced WHERE row > ? ORDER BY row", (self.rows,)
        ):
            run_id = earlier.run_of(number) or await self._run_on_other_fields(number, input)
            if run_id and (line := self._charged(earlier.take_same_work(parts_of(run_id)["work"]))):
                self._hold_over(number, line)

    async def _trace_the_jobs(self) -> None:
        """Notes the run that each follows, since the line that names it is about to leave the output."""
        batch = self._batch
        for number, run_id, input, anew in self._scratch.execute(
            "SELECT row, run_id, input, anew FROM to_do ORDER BY row"
        ):
            if not number % 1000:
                await asyncio.sleep(0)  # Lets Ctrl-C in.
            previous, given_up = self.unbegun.past_of(run_id)
            if self.earlier.records:
                previous = (
                    self.earlier.run_of(number) or previous or await self._run_on_other_fields(number, input)
                )
            if anew or batch.fresh:
                given_up = await batch.series.latest(run_id, previous)
            elif given_up and given_up == await batch.series.latest(run_id, previous):
                self._scratch.execute("UPDATE to_do SET anew = 1 WHERE row = ?", (number,))
            if previous or given_up:
                self.unbegun.add(run_id, Past(previous, given_up))

    async def _run_on_other_fields(self, number: int, input: str) -> str | None:
        """The run of the row in this place, if the input has only gained, lost or retyped fields since."""
        host, earlier = self._batch.host, self.earlier
        if not (earlier.setup_changed and host and (run_id := earlier.unassigned_run_at(number))):
            return None
        return run_id if _is_same_row(await host.reusable_input(run_id), json.loads(input)) else None

    def _require_no_reuse(self) -> None:
        """Workers can't read another run, so rows would quietly be paid for again, side effects included."""
        batch = self._batch
        again = [job.anew for job in self.jobs() if job.previous and (job.anew or job.previous != job.run_id)]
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

    def _is_redone(self, line: Line) -> bool:
        return self._batch.fresh or line.status in self._redo

    def _run_anew(self, row: int, line: Line) -> None:
        self._outdated -= line.status in self._final and line.setup == self._ids.setup
        self._redone += 1
        self._scratch.execute("UPDATE to_do SET anew = 1 WHERE row = ?", (row,))

    def _charged(self, line: Line | None) -> Line | None:
        if line and line.setup == self._ids.setup and not self._is_redone(line):
            self._batch.spending.add(Usage.model_validate_json(line.usage))
        return line

    def _hold_over(self, row: int, line: Line) -> None:
        self._held_over += line.setup != self._ids.setup
        self.earlier.header_grew |= self._output.format.make_room(self._output.read(line.span))
        self._take_over(row, line)

    def _take_over(self, row: int, line: Line) -> None:
        self._outdated -= line.status in self._final
        self._scratch.execute("DELETE FROM unplaced WHERE row = ?", (row,))
        if line.status in self._final:
            self.unbegun.remove(line.run_id)
        self._keep(row, line)


def _is_same_row(before: Json, now: Json) -> bool:
    if not (isinstance(before, dict) and isinstance(now, dict)):
        return False
    if not (before.keys() <= now.keys() or now.keys() <= before.keys()):
        return False
    # A column is text until the schema gives it a type.
    pairs = [(before[key], now[key]) for key in before.keys() & now.keys()]
    alike = [one == other for one, other in pairs if isinstance(one, str) == isinstance(other, str)]
    return bool(alike) and all(alike)
