"""Saved runs."""

import hashlib
import json
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Self

from surestep.diagnostics import did_you_mean
from surestep.errors import RunBusyError, StoreError, UnknownRunError
from surestep.hosts.migration import migrated
from surestep.hosts.replay import RunRecord
from surestep.hosts.reuse import KINDS
from surestep.hosts.sql.database import Database, store_path
from surestep.hosts.sql.journal import StoredJournal, read_entries, read_format_1
from surestep.hosts.sql.listing import Order, Page, RunFilter, page_of, page_query
from surestep.interpreter.journal import Entry
from surestep.interpreter.result import Result, under_way
from surestep.spec.bundles import pack, unpack
from surestep.spec.compiled import Program
from surestep.values import Json, dump_json

_IDS_SEARCHED = 5_000
_JOURNALS_KEPT = 8

_kept: dict[tuple[str, int, float], StoredJournal] = {}
"""Of the latest runs with several open waits, so that their next answers need not read and replay it all.

They are by file, run and time of change, since a store may be opened afresh for each answer.
"""


@dataclass(frozen=True, slots=True)
class SavedRun:
    number: int
    program: Program
    input: Json
    settings: Json
    result: Result
    updated: float

    def record(self, entries: Mapping[str, Entry]) -> RunRecord:
        return RunRecord(self.program, self.input, self.settings["limits"], entries, self.result)


class Store:
    """A file of runs. Threads and processes can share it.

    `store=` takes a path too, and then opens the file for each run. Only opening and closing are public.
    """

    def __init__(self, path: str | PathLike[str], *, create: bool = True) -> None:
        self.path = store_path(path)
        self._database = Database(self.path, create)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def claim(self, run_id: str) -> Iterator[None]:
        """Whoever changes a run holds its claim. Raises `RunBusyError`."""
        lock = self._database.lock(_lock_of(run_id))
        if lock is None:
            raise RunBusyError(run_id)
        try:
            yield
        finally:
            lock.release()

    @cached_property
    def hash_key(self) -> bytes:
        """For digests that cover secrets. It is there once the store has been written to."""
        return bytes(self._database.query("SELECT bytes FROM hash_key")[0][0])

    async def add(self, run_id: str, program: Program, input: Json, settings: Json) -> StoredJournal:
        journal, query = StoredJournal(self._database, 0, {}), self._database.query
        now, texts = time.time(), (dump_json(settings), dump_json(input))

        def insert() -> None:
            query(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?, 'running', ?, ?, NULL, ?, NULL, ?, NULL)",
                (run_id, program.flow.name, self._keep(program), now, now, *texts),
            )
            [(journal.number,)] = query("SELECT last_insert_rowid()")  # RETURNING would need SQLite 3.35.
            if "reuse" in settings:
                self._tell_unfinished(settings["reuse"]["runs"], run_id)

        await self._database.write(insert)
        return journal

    def _tell_unfinished(self, earlier: Collection[str], later: str) -> None:
        """A run that may yet go on must know of a new one on its input, or both might run the same tool."""
        for number, text in self._database.query(
            "SELECT number, settings FROM json_each(?) CROSS JOIN runs ON runs.id = value "
            "WHERE status IN ('running', 'waiting', 'failed')",
            (dump_json(list(earlier)),),
        ):
            settings = json.loads(text)
            settings.setdefault("later", []).append(later)
            self._database.query(
                "UPDATE runs SET settings = ? WHERE number = ?", (dump_json(settings), number)
            )

    async def reopen(self, journal: StoredJournal, program: Program, settings: Json) -> None:
        save = journal.saving()

        def update() -> None:
            save()
            self._database.query(
                "UPDATE runs SET status = 'running', updated = ?, deadline = NULL, asked = NULL, "
                "program = ?, settings = ? WHERE number = ?",
                (time.time(), self._keep(program), dump_json(settings), journal.number),
            )

        await self._database.write(update)

    def _keep(self, program: Program) -> str:
        digest, bundle = pack(program)
        if not self._database.query("SELECT 1 FROM programs WHERE digest = ?", (digest,)):
            self._database.query("INSERT INTO programs VALUES (?, ?)", (digest, bundle))
        return digest

    async def settle(self, journal: StoredJournal, result: Result) -> None:
        now = time.time()
        await self._database.write(self._settling(journal, result, now))
        if len(result.waiting) > 1:
            _kept[self._database.real_path, journal.number, now] = journal
            for oldest in list(_kept)[:-_JOURNALS_KEPT]:
                _kept.pop(oldest, None)

    def settle_now(self, journal: StoredJournal, result: Result) -> None:
        """For a task that can no longer wait."""
        self._database.write_now(self._settling(journal, result, time.time()))

    def _settling(self, journal: StoredJournal, result: Result, now: float) -> Callable[[], None]:
        deadline = min((wait.deadline.timestamp() for wait in result.waiting if wait.deadline), default=None)
        questions = (journal.entries.get(wait.id) for wait in result.waiting)
        asked = min((question.started if question else now for question in questions), default=None)
        save = journal.saving()
        row = result.status, now, deadline, asked, result.model_dump_json(), journal.number

        def update() -> None:
            save()
            self._database.query(
                "UPDATE runs SET status = ?, updated = ?, deadline = ?, asked = ?, result = ? "
                "WHERE number = ?",
                row,
            )

        return update

    def find(self, run_id: str) -> SavedRun | None:
        rows = self._database.query(
            "SELECT number, bundle, input, settings, status, result, updated "
            "FROM runs JOIN programs ON digest = program WHERE id = ?",
            (run_id,),
        )
        if not rows:
            return None
        number, bundle, input, settings, status, last, updated = rows[0]
        with self._decoding(run_id):
            result = Result.model_validate_json(last) if last else Result(run_id=run_id, status=status)
            if status == "running":
                result = under_way(result)
            return SavedRun(number, unpack(bundle), json.loads(input), json.loads(settings), result, updated)

    def get(self, run_id: str) -> SavedRun:
        if saved := self.find(run_id):
            return saved
        recent = [
            one
            for (one,) in self._database.query(
                f"SELECT id FROM runs ORDER BY number DESC LIMIT {_IDS_SEARCHED}"
            )
        ]
        begun = [known for known in recent if run_id and known.startswith(run_id)]
        hint = f" Did you mean `{begun[0]}`?" if begun else did_you_mean(run_id, recent)
        raise UnknownRunError(f"There is no run `{run_id}` in {self.path}.{hint}")

    async def journal(self, saved: SavedRun, to_go_on: bool = False) -> StoredJournal:
        database, number = self._database, saved.number
        if journal := _kept.get(name := (database.real_path, number, saved.updated)):
            if not to_go_on:
                return StoredJournal(database, number, journal.entries)
            _kept.pop(name, None)
            journal.database = database
            return journal
        with self._decoding(saved.result.run_id):
            entries = await read_entries(database, number)
            outcomes = None if entries else read_format_1(database, number)
        if outcomes is None or (not outcomes and saved.result.status == "running"):
            return StoredJournal(database, number, entries)
        entries = await migrated(saved.record({}), outcomes, saved.updated)
        return StoredJournal(database, number, entries, is_saved=False)

    async def reusable(self, run_id: str) -> Mapping[str, Entry] | None:
        """The part of a run's journal that another run may want."""
        database = self._database
        for (number,) in database.query("SELECT number FROM runs WHERE id = ?", (run_id,)):
            with self._decoding(run_id):
                entries = await read_entries(database, number, KINDS)
                is_format_1 = not entries and read_format_1(database, number)
            return (await self.journal(self.get(run_id))).entries if is_format_1 else entries
        return None

    def settings_of(self, run_id: str) -> Json:
        """Empty for an unknown run."""
        rows = self._database.query("SELECT settings FROM runs WHERE id = ?", (run_id,))
        with self._decoding(run_id):
            return json.loads(rows[0][0]) if rows else {}

    def ids_from(self, stems: Collection[str]) -> list[str]:
        """The ids that are one of these, or go on from one with `-` or `.`. The newest first."""
        rows = self._database.query(
            "SELECT runs.id FROM json_each(?) CROSS JOIN runs ON runs.id >= value AND runs.id < value || '0' "
            "ORDER BY number DESC",
            (dump_json(list(stems)),),
        )
        return [run_id for (run_id,) in rows]

    def beginnings(self, prefix: str, length: int) -> list[str]:
        """The distinct first `length` characters of the ids with this prefix. It reads one id for each."""
        found: list[str] = []
        while rows := self._database.query(
            "SELECT substr(id, 1, ?) FROM runs WHERE id > ? AND id < ? ORDER BY id LIMIT 1",
            (length, f"{found[-1]}~" if found else prefix, f"{prefix}~"),
        ):
            found.append(rows[0][0])
        return found

    async def page(
        self,
        which: RunFilter = RunFilter(),  # noqa: B008
        order: Order = "newest",
        after: str | None = None,
        limit: int | None = 50,
    ) -> Page:
        """`after` is the `next` of the page before. Runs that begin meanwhile shift no page."""
        rows = self._database.query(*page_query(which, order, after, limit, self._database.asked))
        running = [run_id for _, run_id, _, status, *_ in rows if status == "running"]
        return page_of(rows, limit, {one for one in running if not self._database.is_locked(_lock_of(one))})

    def due(self, prefix: str) -> list[str]:
        """The ids that begin with `prefix`, of runs that are `running` or past a deadline. Oldest first."""
        rows = self._database.query(
            "SELECT id FROM runs WHERE (status = 'running' OR deadline IS NOT NULL) "
            "AND coalesce(deadline, 0) <= ?1 AND substr(id, 1, length(?2)) = ?2 "
            "ORDER BY coalesce(deadline, 0), number",
            (time.time(), prefix),
        )
        return [run_id for (run_id,) in rows]

    def delete(self, run_id: str) -> None:
        database = self._database

        def delete() -> None:
            for table in filter(database.has_table, ("entries", "effects")):
                database.query(
                    f"DELETE FROM {table} WHERE run = (SELECT number FROM runs WHERE id = ?)", (run_id,)
                )
            database.query("DELETE FROM runs WHERE id = ?", (run_id,))

        with self.claim(run_id):
            database.write_now(delete)

    def compact(self) -> None:
        """Drops the workflows that no run uses, and gives the space of deleted runs back."""
        self._database.query("DELETE FROM programs WHERE digest NOT IN (SELECT program FROM runs)")
        self._database.query("VACUUM")

    @contextmanager
    def _decoding(self, run_id: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise StoreError(
                f"The store {self.path} is damaged: the run `{run_id}` cannot be read."
            ) from error


def _lock_of(run_id: str) -> str:
    return hashlib.sha256(run_id.encode()).hexdigest()[:32]
