"""The SQLite file: its tables, its format version and its errors."""

import asyncio
import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from surestep.errors import RunBusyError, StoreError
from surestep.hosts.sql.database import (
    DUE_INDEX,
    FORMAT_VERSION,
    LIST_INDEXES,
    Claim,
    Found,
    Queries,
    Write,
    require_known_format,
)
from surestep.hosts.sql.locks import FileLock

APPLICATION_ID = int.from_bytes(b"SURE")
BUSY_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.0005, 0.02

_RUNS = (
    "CREATE TABLE programs (digest TEXT PRIMARY KEY, bundle TEXT NOT NULL)",
    """CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        workflow TEXT NOT NULL,
        program TEXT NOT NULL,
        status TEXT NOT NULL,
        created REAL NOT NULL,
        updated REAL NOT NULL,
        deadline REAL,
        settings TEXT NOT NULL,
        result TEXT,
        input TEXT NOT NULL
    )""",
    DUE_INDEX,
    f"PRAGMA application_id = {APPLICATION_ID}",
)
_JOURNALS = (
    """CREATE TABLE entries (
        run INTEGER NOT NULL,
        key TEXT NOT NULL,
        kind TEXT NOT NULL,
        request TEXT NOT NULL,
        started REAL NOT NULL,
        ended REAL NOT NULL,
        outcome BLOB NOT NULL,
        PRIMARY KEY (run, key)
    ) WITHOUT ROWID""",
    "CREATE TABLE hash_key AS SELECT randomblob(32) AS bytes",
    "ALTER TABLE runs ADD COLUMN asked REAL",
    "UPDATE runs SET asked = updated WHERE status = 'waiting'",
    *LIST_INDEXES,
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
"""What format 1 lacks. It has a table `effects`, which each run leaves when it goes on."""

_CAUSES = {
    "NOTADB": "is not a Surestep store",
    "CORRUPT": "is damaged",
    "READONLY": "is read-only",
    "FULL": "is on a full disk",
    "CANTOPEN": "cannot be opened",
    "IOERR": "cannot be read or written; the disk may be full",
    "BUSY": f"has been locked by another program for {BUSY_SECONDS} s",
}


@dataclass(slots=True, eq=False)
class _Write:
    work: Write
    is_done: bool = False
    error: Exception | None = None


class SqliteDatabase:
    """One connection, shared by threads. A file of an older format stays as it is until it is written to."""

    is_remote = is_lost = False

    def __init__(self, path: Path, create: bool) -> None:
        self.name = str(path)
        self.home = os.path.realpath(path)
        self._guard = threading.RLock()
        self._writes: list[_Write] = []
        self.version = 0
        if not path.exists() and not create:
            raise StoreError(f"There is no store at {path}.")
        try:
            self._open()
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """A writer holds up no reader. Only a recovery does, for a moment."""
        with self._guard:
            for pause in self._pauses():
                try:
                    return self._connection.execute(sql, parameters).fetchall()
                except (sqlite3.Error, OverflowError, UnicodeError) as error:
                    if not _is_busy(error):
                        raise self._explain(error) from error
                time.sleep(pause)
        raise AssertionError

    async def read(self, work: Callable[[Queries], Found]) -> Found:
        return work(self)

    @cached_property
    def hash_key(self) -> bytes:
        return bytes(self.query("SELECT bytes FROM hash_key")[0][0])

    def now(self) -> float:
        return time.time()

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)))

    async def write(self, work: Write) -> None:
        """On disk when it returns, even if it is cancelled. The event loop never waits for another program.

        The writes of one turn of the loop share a transaction, and so one wait for the disk.
        """
        write = self._queue(work)
        try:
            await asyncio.sleep(0)
            for pause in self._pauses(write):
                if self._flush(write):
                    return
                await asyncio.sleep(pause)
        except asyncio.CancelledError:
            self._see_through(write)
            raise

    def write_last(self, work: Write) -> None:
        self._see_through(self._queue(work))

    async def require(self) -> None:
        """A lock lasts as long as its process."""

    def offer(self, drafts: Callable[[], str]) -> None:
        """Other processes get a reply once it is whole."""

    async def drafts(self, name: str) -> str | None:
        return None

    @asynccontextmanager
    async def claim(self, name: str, by_force: bool = False) -> AsyncIterator[Claim]:
        lock = self._lock(name)
        if lock is None:
            raise RunBusyError(name)
        try:
            yield self
        finally:
            lock.release()

    async def claimed(self, names: Collection[str]) -> set[str]:
        found = set()
        for name in names:
            if os.path.exists(self._lock_file(name)):
                if lock := self._lock(name):
                    lock.release()
                else:
                    found.add(name)
        return found

    async def reclaim_space(self) -> None:
        self.query("VACUUM")

    def close(self) -> None:
        with self._guard:
            self._connection.close()

    def _lock(self, name: str) -> FileLock | None:
        try:
            return FileLock.take(self._lock_file(name))
        except OSError as error:
            raise self._explain(error) from error

    def _lock_file(self, name: str) -> str:
        return f"{self.home}-locks/{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:32]}"

    def _queue(self, work: Write) -> _Write:
        with self._guard:
            self._writes.append(write := _Write(work))
        return write

    def _see_through(self, write: _Write) -> None:
        for pause in self._pauses(write):
            if self._flush(write):
                return
            time.sleep(pause)

    def _pauses(self, write: _Write | None = None) -> Iterator[float]:
        pause, deadline = _FIRST_PAUSE, time.monotonic() + BUSY_SECONDS
        while time.monotonic() < deadline:
            yield pause
            pause = min(pause * 2, _LONGEST_PAUSE)
        with self._guard:
            self._writes = [other for other in self._writes if other is not write]
        raise StoreError(f"The store {self.name} {_CAUSES['BUSY']}.")

    def _flush(self, own: _Write) -> bool:
        """False if another program is writing."""
        with self._guard:
            if not own.is_done:
                writes, failure = self._writes, None
                try:
                    self._commit(writes)
                except (sqlite3.Error, OverflowError, StoreError) as error:
                    if _is_busy(error):
                        return False
                    failure = error if isinstance(error, StoreError) else self._explain(error)
                except BaseException:
                    self._writes = [write for write in writes if write is not own]
                    raise
                self._writes = []
                for write in writes:
                    write.is_done, write.error = True, failure
        if own.error:
            raise own.error
        return True

    def _commit(self, writes: list[_Write]) -> None:
        execute = self._connection.execute
        execute("BEGIN IMMEDIATE")
        try:
            if self.version < FORMAT_VERSION:
                self._add_tables()
            for write in writes:
                write.work(self)
            execute("COMMIT")
            self.version = FORMAT_VERSION
        finally:
            if self._connection.in_transaction:
                execute("ROLLBACK")

    def _add_tables(self) -> None:
        for statements in (_RUNS, _JOURNALS)[self._read_version() :]:
            for statement in statements:
                self._connection.execute(statement)

    def _open(self) -> None:
        if not os.path.exists(self.home):
            os.makedirs(os.path.dirname(self.home), exist_ok=True)
            # Inputs and replies are for the owner's eyes only.
            os.close(os.open(self.home, os.O_CREAT | os.O_WRONLY, 0o600))
        self._connection = sqlite3.connect(
            self.home, timeout=0, isolation_level=None, check_same_thread=False
        )
        try:
            self.query("PRAGMA synchronous = FULL")
            self.version = self._read_version()
            if not self.version:
                self.query("PRAGMA journal_mode = WAL")
                self.write_last(lambda _: None)
        except BaseException:
            self._connection.close()
            raise

    def _read_version(self) -> int:
        """0 for a blank file."""
        [(application, version, tables)] = self.query(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        # SQLite takes a file of one byte for an empty one.
        if (application, version, tables) == (0, 0, 0) and os.path.getsize(self.home) != 1:
            return 0
        if application != APPLICATION_ID:
            raise StoreError(f"{self.name} is not a Surestep store. It was left as it is.")
        require_known_format(self.name, version)
        return int(version)

    def _explain(self, error: Exception) -> StoreError:
        detail = error.strerror if isinstance(error, OSError) else error
        return StoreError(f"The store {self.name} {_CAUSES.get(_code(error), 'cannot be used')} ({detail}).")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]


def _is_busy(error: Exception) -> bool:
    return _code(error) == "BUSY"
