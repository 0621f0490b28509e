"""Saved runs, and the journal that writes through to them."""

import hashlib
import json
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from typing import Self

from surestep.diagnostics import did_you_mean
from surestep.errors import RunBusyError, StoreError, UnknownRunError
from surestep.hosts.sql.database import Database, store_path
from surestep.interpreter.effects import Outcome
from surestep.interpreter.journal import Journal, decode_outcome, encode_outcome
from surestep.interpreter.result import Result, Status, under_way
from surestep.spec.bundles import pack, unpack
from surestep.spec.compiled import Program
from surestep.values import Json, dump_json

_IDS_SEARCHED = 5_000


@dataclass(frozen=True, slots=True)
class RunSummary:
    run_id: str
    workflow: str
    status: Status
    created: datetime
    updated: datetime
    deadline: datetime | None
    """When its first wait times out."""


@dataclass(frozen=True, slots=True)
class SavedRun:
    number: int
    program: Program
    input: Json
    settings: Json
    result: Result


class StoredJournal(Journal):
    def __init__(self, database: Database, number: int, outcomes: dict[str, Outcome]) -> None:
        super().__init__(outcomes)
        self.number = number
        self.path = database.real_path
        self._database = database

    def record(self, key: str, outcome: Outcome) -> None:
        self._database.query(
            "REPLACE INTO effects VALUES (?, ?, ?)", (self.number, key, encode_outcome(outcome))
        )
        self.outcomes[key] = outcome

    def forget(self, keys: Collection[str]) -> None:
        if keys:
            with self._database.transaction():
                for key in keys:
                    self._database.query("DELETE FROM effects WHERE run = ? AND key = ?", (self.number, key))
        super().forget(keys)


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
        lock = self._database.lock(hashlib.sha256(run_id.encode()).hexdigest()[:32])
        if lock is None:
            raise RunBusyError(run_id)
        try:
            yield
        finally:
            lock.release()

    def add(self, run_id: str, program: Program, input: Json, settings: Json) -> StoredJournal:
        now, query = time.time(), self._database.query
        with self._database.transaction():
            digest = self._keep(program)
            query(
                "INSERT INTO runs VALUES (NULL, ?, ?, ?, 'running', ?, ?, NULL, ?, NULL, ?)",
                (run_id, program.flow.name, digest, now, now, dump_json(settings), dump_json(input)),
            )
            [(number,)] = query("SELECT last_insert_rowid()")  # RETURNING would need SQLite 3.35.
        return StoredJournal(self._database, number, {})

    def reopen(self, saved: SavedRun, program: Program, settings: Json) -> None:
        with self._database.transaction():
            self._database.query(
                "UPDATE runs SET status = 'running', updated = ?, deadline = NULL, program = ?, settings = ? "
                "WHERE number = ?",
                (time.time(), self._keep(program), dump_json(settings), saved.number),
            )

    def _keep(self, program: Program) -> str:
        digest, bundle = pack(program)
        if not self._database.query("SELECT 1 FROM programs WHERE digest = ?", (digest,)):
            self._database.query("INSERT INTO programs VALUES (?, ?)", (digest, bundle))
        return digest

    def settle(self, number: int, result: Result) -> None:
        deadline = min((wait.deadline.timestamp() for wait in result.waiting if wait.deadline), default=None)
        self._database.query(
            "UPDATE runs SET status = ?, updated = ?, deadline = ?, result = ? WHERE number = ?",
            (result.status, time.time(), deadline, result.model_dump_json(), number),
        )

    def find(self, run_id: str) -> SavedRun | None:
        rows = self._database.query(
            "SELECT number, bundle, input, settings, status, result "
            "FROM runs JOIN programs ON digest = program WHERE id = ?",
            (run_id,),
        )
        if not rows:
            return None
        number, bundle, input, settings, status, last = rows[0]
        with self._decoding(run_id):
            result = Result.model_validate_json(last) if last else Result(run_id=run_id, status=status)
            if status == "running":
                result = under_way(result)
            return SavedRun(number, unpack(bundle), json.loads(input), json.loads(settings), result)

    def get(self, run_id: str) -> SavedRun:
        if saved := self.find(run_id):
            return saved
        recent = [summary.run_id for summary in self.summaries(limit=_IDS_SEARCHED)]
        begun = [known for known in recent if run_id and known.startswith(run_id)]
        hint = f" Did you mean `{begun[0]}`?" if begun else did_you_mean(run_id, recent)
        raise UnknownRunError(f"There is no run `{run_id}` in {self.path}.{hint}")

    def journal(self, saved: SavedRun) -> StoredJournal:
        rows = self._database.query("SELECT key, outcome FROM effects WHERE run = ?", (saved.number,))
        with self._decoding(saved.result.run_id):
            return StoredJournal(
                self._database, saved.number, {key: decode_outcome(row) for key, row in rows}
            )

    def summaries(
        self,
        statuses: Collection[Status] = (),
        workflow: str | None = None,
        updated_after: datetime | None = None,
        updated_before: datetime | None = None,
        limit: int | None = None,
    ) -> list[RunSummary]:
        """The newest first."""
        rows = self._database.query(
            "SELECT id, workflow, status, created, updated, deadline FROM runs "
            "WHERE (?1 = '[]' OR status IN (SELECT value FROM json_each(?1))) "
            "AND (?2 IS NULL OR workflow = ?2) AND (?3 IS NULL OR updated >= ?3) "
            "AND (?4 IS NULL OR updated < ?4) ORDER BY number DESC LIMIT ?5",
            (
                dump_json(list(statuses)),
                workflow,
                updated_after and updated_after.timestamp(),
                updated_before and updated_before.timestamp(),
                -1 if limit is None else limit,
            ),
        )
        return [
            RunSummary(
                run_id, name, status, _moment(created), _moment(updated), deadline and _moment(deadline)
            )
            for run_id, name, status, created, updated, deadline in rows
        ]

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
        query = self._database.query
        with self.claim(run_id), self._database.transaction():
            query("DELETE FROM effects WHERE run = (SELECT number FROM runs WHERE id = ?)", (run_id,))
            query("DELETE FROM runs WHERE id = ?", (run_id,))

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


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
