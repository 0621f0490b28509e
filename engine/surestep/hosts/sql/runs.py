"""Saved runs."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from surestep.errors import RunBusyError, StoreError, UnknownRunError
from surestep.hosts.listing import Order, Page, RunFilter, RunSummary
from surestep.hosts.migration import migrated
from surestep.hosts.replay import RunRecord
from surestep.hosts.reuse import KINDS
from surestep.hosts.sql.address import store_address
from surestep.hosts.sql.database import Claim, Database, Queries, Write
from surestep.hosts.sql.journal import StoredJournal, read_entries, read_format_1
from surestep.hosts.sql.listing import page_of, page_query
from surestep.hosts.sql.sqlite import SqliteDatabase
from surestep.interpreter.journal import Entry
from surestep.interpreter.result import Result, under_way
from surestep.spec.bundles import pack, unpack
from surestep.spec.compiled import Program
from surestep.spelling import did_you_mean
from surestep.values import Json, dump_json

_IDS_SEARCHED = 5_000
_STEMS_AT_A_TIME = 100
_JOURNALS_KEPT = 8
_DUE = "(status = 'running' OR deadline IS NOT NULL) AND coalesce(deadline, 0) <= ?"

_kept: dict[tuple[str, int, float], StoredJournal] = {}
"""Of the latest runs with several open waits, so that their next answers need not read and replay it all.

They are by store, run and time of change, since a store may be opened afresh for each answer.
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
    """Runs in a SQLite file, or at a `postgresql://` URL. Threads and processes can share it.

    `store=` takes a path or a URL too, and then opens it for each run. Only opening and closing are public.
    """

    def __init__(self, path: str | PathLike[str], *, create: bool = True) -> None:
        address = store_address(path)
        self.path = address if isinstance(address, Path) else None
        self.database: Database
        if isinstance(address, Path):
            self.database = SqliteDatabase(address, create)
        else:
            from surestep.hosts.sql.postgres.database import PostgresDatabase

            self.database = PostgresDatabase(address, create)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def claim(self, run_id: str, by_force: bool = False) -> AbstractAsyncContextManager[Claim]:
        """Whoever changes a run holds its claim. Raises `RunBusyError`."""
        return self.database.claim(run_id, by_force)

    async def add(
        self, claim: Claim, run_id: str, program: Program, input: Json, settings: Json
    ) -> StoredJournal:
        journal = StoredJournal(claim, 0, {}, self.database.now)
        now, texts, packed = journal.clock(), (dump_json(settings), dump_json(input)), pack(program)

        def insert(tables: Queries) -> None:
            tables.query(
                "INSERT INTO runs (id, workflow, program, status, created, updated, settings, input) "
                "VALUES (?, ?, ?, 'running', ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
                (run_id, program.flow.name, _keep(tables, *packed), now, now, *texts),
            )
            # RETURNING would need SQLite 3.35.
            [(journal.number,)] = tables.query("SELECT number FROM runs WHERE id = ?", (run_id,))
            for earlier in sorted(settings["reuse"]["runs"]) if "reuse" in settings else ():
                _tell_if_unfinished(tables, earlier, run_id)

        await claim.write(insert)
        return journal

    async def reopen(self, journal: StoredJournal, program: Program, settings: Json) -> list[str]:
        """Gives the later runs on its input, of which some may have begun since its settings were read."""
        save, packed, number, later = journal.saving(), pack(program), journal.number, list[str]()

        def update(tables: Queries) -> None:
            save(tables)
            # This locks the row, so no new run is noted between the reading and the writing below.
            tables.query(
                "UPDATE runs SET status = 'running', updated = ?, deadline = NULL, asked = NULL, "
                "program = ? WHERE number = ?",
                (journal.clock(), _keep(tables, *packed), number),
            )
            [(stored,)] = tables.query("SELECT settings FROM runs WHERE number = ?", (number,))
            later[:] = json.loads(stored).get("later", ())
            if (text := dump_json({**settings, "later": later} if later else settings)) != stored:
                tables.query("UPDATE runs SET settings = ? WHERE number = ?", (text, number))

        await journal.claim.write(update)
        return later

    async def settle(self, journal: StoredJournal, result: Result) -> None:
        now = journal.clock()
        await journal.claim.write(_settling(journal, result, now))
        if len(result.waiting) > 1:
            _kept[self.database.home, journal.number, now] = journal
            for oldest in list(_kept)[:-_JOURNALS_KEPT]:
                _kept.pop(oldest, None)

    def settle_last(self, journal: StoredJournal, result: Result) -> None:
        """For a task that can no longer wait."""
        journal.claim.write_last(_settling(journal, result, journal.clock()))

    async def find(self, run_id: str) -> SavedRun | None:
        rows = await self._query(
            "SELECT number, bundle, input, settings, status, result, updated "
            "FROM runs JOIN programs ON digest = program WHERE id = ?",
            run_id,
        )
        for number, bundle, input, settings, status, last, updated in rows:
            with self._decoding(run_id):
                result = _result(run_id, status, last)
                return SavedRun(
                    number, unpack(bundle), json.loads(input), json.loads(settings), result, updated
                )
        return None

    async def get(self, run_id: str) -> SavedRun:
        if saved := await self.find(run_id):
            return saved
        raise await self.unknown(run_id)

    async def result_of(self, run_id: str) -> Result | None:
        for status, last in await self._query("SELECT status, result FROM runs WHERE id = ?", run_id):
            with self._decoding(run_id):
                return _result(run_id, status, last)
        return None

    async def unknown(self, run_id: str) -> UnknownRunError:
        rows = await self._query("SELECT id FROM runs ORDER BY number DESC LIMIT ?", _IDS_SEARCHED)
        recent = [known for (known,) in rows]
        begun = [known for known in recent if run_id and known.startswith(run_id)]
        hint = f" Did you mean `{begun[0]}`?" if begun else did_you_mean(run_id, recent)
        return UnknownRunError(f"There is no run `{run_id}` in {self.database.name}.{hint}")

    async def entries(self, saved: SavedRun) -> Mapping[str, Entry]:
        kept = _kept.get((self.database.home, saved.number, saved.updated))
        return dict(kept.entries) if kept else (await self._read_entries(saved))[0]

    async def journal(self, claim: Claim, saved: SavedRun) -> StoredJournal:
        if journal := _kept.pop((self.database.home, saved.number, saved.updated), None):
            journal.claim = claim
            return journal
        entries, is_saved = await self._read_entries(saved)
        return StoredJournal(claim, saved.number, entries, self.database.now, is_saved)

    async def _read_entries(self, saved: SavedRun) -> tuple[dict[str, Entry], bool]:
        """And whether they are stored in this form."""
        with self._decoding(saved.result.run_id):
            entries = await read_entries(self.database, saved.number)
            outcomes = (
                None if entries else await self.database.read(partial(read_format_1, number=saved.number))
            )
        if outcomes is None or (not outcomes and saved.result.status == "running"):
            return entries, True
        return await migrated(saved.record({}), outcomes, saved.updated), False

    async def reusable(self, run_id: str) -> Mapping[str, Entry] | None:
        """The part of a run's journal that another run may want."""
        database = self.database
        for (number,) in await self._query("SELECT number FROM runs WHERE id = ?", run_id):
            with self._decoding(run_id):
                entries = await read_entries(database, number, KINDS)
                old = None if entries else await database.read(partial(read_format_1, number=number))
            return await self.entries(await self.get(run_id)) if old else entries
        return None

    async def settings_of(self, run_id: str) -> Json:
        """Empty for an unknown run."""
        rows = await self._query("SELECT settings FROM runs WHERE id = ?", run_id)
        with self._decoding(run_id):
            return json.loads(rows[0][0]) if rows else {}

    async def ids_from(self, stems: Collection[str]) -> list[str]:
        """The ids that are one of these, or go on from one with `-` or `.`. The newest first."""
        found, stems = set(), list(stems)
        for start in range(0, len(stems), _STEMS_AT_A_TIME):
            some = stems[start : start + _STEMS_AT_A_TIME]
            ranges = " OR ".join(["id >= ? AND id < ?"] * len(some))
            bounds = (bound for stem in some for bound in (stem, f"{stem}0"))
            found.update(await self._query(f"SELECT number, id FROM runs WHERE {ranges}", *bounds))
        return [run_id for _, run_id in sorted(found, reverse=True)]

    async def beginnings(self, prefix: str, length: int) -> list[str]:
        """The distinct first `length` characters of the ids with this prefix. It reads one id for each."""
        found: list[str] = []
        while rows := await self._query(
            "SELECT id FROM runs WHERE id > ? AND id < ? ORDER BY id LIMIT 1",
            f"{found[-1]}~" if found else prefix,
            f"{prefix}~",
        ):
            found.append(rows[0][0][:length])
        return found

    async def page(
        self,
        which: RunFilter = RunFilter(),  # noqa: B008
        order: Order = "newest",
        after: str | None = None,
        limit: int | None = 50,
    ) -> Page:
        """`after` is the `next` of the page before. Runs that begin meanwhile shift no page."""
        rows = await self.database.read(
            lambda tables: tables.query(*page_query(which, order, after, limit, tables.version))
        )
        running = {run_id for _, run_id, _, status, *_ in rows if status == "running"}
        return page_of(rows, limit, running - await self.database.claimed(running))

    async def due(self, prefix: str) -> list[str]:
        """The ids that begin with `prefix`, of runs that are `running` or past a deadline. Oldest first."""
        rows = await self._query(
            f"SELECT id FROM runs WHERE {_DUE} AND substr(id, 1, ?) = ? "
            "ORDER BY coalesce(deadline, 0), number",
            self.database.now(),
            len(prefix),
            prefix,
        )
        return [run_id for (run_id,) in rows]

    async def is_due(self, run_id: str) -> bool:
        return bool(
            await self._query(f"SELECT 1 FROM runs WHERE id = ? AND {_DUE}", run_id, self.database.now())
        )

    async def delete(self, run: RunSummary) -> bool:
        """Unless it has gone on since it was listed."""
        run_id = run.run_id

        def delete(tables: Queries) -> None:
            for table in filter(tables.has_table, ("entries", "effects")):
                tables.query(
                    f"DELETE FROM {table} WHERE run = (SELECT number FROM runs WHERE id = ?)", (run_id,)
                )
            tables.query("DELETE FROM runs WHERE id = ?", (run_id,))

        async with self.claim(run_id) as claim:
            rows = await self._query("SELECT updated FROM runs WHERE id = ?", run_id)
            if is_unchanged := [datetime.fromtimestamp(time, UTC) for (time,) in rows] == [run.updated]:
                await claim.write(delete)
        return is_unchanged

    async def compact(self) -> None:
        """Drops the workflows that no run uses, and gives the space of deleted runs back."""
        unused = "DELETE FROM programs WHERE digest NOT IN (SELECT DISTINCT program FROM runs)"
        # No run has this id. If it is claimed, another is doing the same.
        with suppress(RunBusyError):
            async with self.claim(" compact") as claim:
                await claim.write(lambda tables: tables.query(unused))
                await self.database.reclaim_space()

    async def _query(self, sql: str, *parameters: object) -> list[Any]:
        return await self.database.read(lambda tables: tables.query(sql, parameters))

    @contextmanager
    def _decoding(self, run_id: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError) as error:
            raise StoreError(
                f"The store {self.database.name} is damaged: the run `{run_id}` cannot be read."
            ) from error


def _result(run_id: str, status: Any, last: str | None) -> Result:
    result = Result.model_validate_json(last) if last else Result(run_id=run_id, status=status)
    return under_way(result) if status == "running" else result


def _keep(tables: Queries, digest: str, bundle: str) -> str:
    if not tables.query("SELECT 1 FROM programs WHERE digest = ?", (digest,)):
        tables.query("INSERT INTO programs VALUES (?, ?) ON CONFLICT DO NOTHING", (digest, bundle))
    return digest


def _tell_if_unfinished(tables: Queries, earlier: str, later: str) -> None:
    """A run that may yet go on must know of a new one on its input, or both might run the same tool."""
    unfinished = "WHERE id = ? AND status IN ('running', 'waiting', 'failed')"
    # Another transaction may change it between the two statements, and then this one tries again.
    while rows := tables.query(f"SELECT settings FROM runs {unfinished}", (earlier,)):
        settings = json.loads(text := rows[0][0])
        if later in settings.setdefault("later", []):
            return
        settings["later"].append(later)
        tables.query(
            f"UPDATE runs SET settings = ? {unfinished} AND settings = ?",
            (dump_json(settings), earlier, text),
        )


def _settling(journal: StoredJournal, result: Result, now: float) -> Write:
    deadline = min((wait.deadline.timestamp() for wait in result.waiting if wait.deadline), default=None)
    questions = (journal.entries.get(wait.id) for wait in result.waiting)
    asked = min((question.started if question else now for question in questions), default=None)
    save = journal.saving()
    row = result.status, now, deadline, asked, result.model_dump_json(), journal.number

    def update(tables: Queries) -> None:
        save(tables)
        tables.query(
            "UPDATE runs SET status = ?, updated = ?, deadline = ?, asked = ?, result = ? WHERE number = ?",
            row,
        )

    return update
