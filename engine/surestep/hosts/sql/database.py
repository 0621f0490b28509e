"""The SQLite file: its tables, its format version and its errors."""

import asyncio
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surestep.errors import StoreError
from surestep.hosts.sql.locks import FileLock

APPLICATION_ID = int.from_bytes(b"SURE")
FORMAT_VERSION = 3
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
    "CREATE INDEX due_runs ON runs (coalesce(deadline, 0)) WHERE status = 'running' OR deadline IS NOT NULL",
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
)
"""What format 1 lacks. It has a table `effects`, which each run leaves when it goes on."""
_ASKED = "CASE status WHEN 'waiting' THEN updated END"
_LISTS = (
    "ALTER TABLE runs ADD COLUMN asked REAL",
    "UPDATE runs SET asked = updated WHERE status = 'waiting'",
    "CREATE INDEX listed_runs ON runs (number, status, workflow, updated, id)",
    "CREATE INDEX waiting_runs ON runs (asked, number, status, workflow, updated, id) "
    "WHERE asked IS NOT NULL",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
"""What format 2 lacks."""

_CAUSES = {
    "NOTADB": "is not a Surestep store",
    "CORRUPT": "is damaged",
    "READONLY": "is read-only",
    "FULL": "is on a full disk",
    "CANTOPEN": "cannot be opened",
    "IOERR": "cannot be read or written; the disk may be full",
    "BUSY": f"has been locked by another program for {BUSY_SECONDS} s",
}
_NO_PATH = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]+):[/\\]|file:|(host|dbname|user|server)=|:memory:$|\.?$", re.IGNORECASE
)
"""One slash, since `Path` joins the two of a URL."""


def store_path(given: str | os.PathLike[str]) -> Path:
    """Refuses what other libraries take for a database, which would only become a file of that name."""
    if found := _NO_PATH.match(os.fspath(given)):
        # The rest of a URL may be a password.
        shown = f"a `{found['scheme']}://` address" if found["scheme"] else repr(found[0])
        raise StoreError(
            f"A store is the path of a SQLite file, not {shown}. "
            "To keep runs in memory only, leave out `store=`, or pass --no-store."
        )
    return Path(given).expanduser()


@dataclass(slots=True, eq=False)
class _Write:
    work: Callable[[], object]
    is_done: bool = False
    error: Exception | None = None


class Database:
    """One connection, shared by threads. A file of an older format stays as it is until it is written to."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        self.real_path = os.path.realpath(path)
        self._guard = threading.RLock()
        self._writes: list[_Write] = []
        self._version = 0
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
                except (sqlite3.Error, OverflowError) as error:
                    if not _is_busy(error):
                        raise self._explain(error) from error
                time.sleep(pause)
        raise AssertionError

    def each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Within a write."""
        self._connection.executemany(sql, rows)

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)))

    async def write(self, work: Callable[[], object]) -> None:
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

    def write_now(self, work: Callable[[], object]) -> None:
        self._see_through(self._queue(work))

    def lock(self, name: str, wait: bool = False) -> FileLock | None:
        try:
            return FileLock.take(f"{self.real_path}-locks/{name}", wait)
        except OSError as error:
            raise self._explain(error) from error

    def is_locked(self, name: str) -> bool:
        if not os.path.exists(f"{self.real_path}-locks/{name}"):
            return False
        if lock := self.lock(name):
            lock.release()
        return lock is None

    @property
    def asked(self) -> str:
        return "asked" if self._version >= 3 else _ASKED

    def close(self) -> None:
        with self._guard:
            self._connection.close()

    def _queue(self, work: Callable[[], object]) -> _Write:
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
        raise StoreError(f"The store {self.path} {_CAUSES['BUSY']}.")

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
            if self._version < FORMAT_VERSION:
                self._add_tables()
            for write in writes:
                write.work()
            execute("COMMIT")
            self._version = FORMAT_VERSION
        finally:
            if self._connection.in_transaction:
                execute("ROLLBACK")

    def _add_tables(self) -> None:
        for statements in (_RUNS, _JOURNALS, _LISTS)[self._read_version() :]:
            for statement in statements:
                self._connection.execute(statement)

    def _open(self) -> None:
        if not os.path.exists(self.real_path):
            os.makedirs(os.path.dirname(self.real_path), exist_ok=True)
            # Inputs and replies are for the owner's eyes only.
            os.close(os.open(self.real_path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._connection = sqlite3.connect(
            self.real_path, timeout=0, isolation_level=None, check_same_thread=False
        )
        try:
            self.query("PRAGMA synchronous = FULL")
            self._version = self._read_version()
            if not self._version:
                self.query("PRAGMA journal_mode = WAL")
                self.write_now(lambda: None)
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
        if (application, version, tables) == (0, 0, 0) and os.path.getsize(self.real_path) != 1:
            return 0
        if application != APPLICATION_ID:
            raise StoreError(f"{self.path} is not a Surestep store. It was left as it is.")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format version {version}, and this Surestep reads up to {FORMAT_VERSION}. "
                "Upgrade Surestep to open it."
            )
        return int(version)

    def _explain(self, error: Exception) -> StoreError:
        detail = error.strerror if isinstance(error, OSError) else error
        return StoreError(f"The store {self.path} {_CAUSES.get(_code(error), 'cannot be used')} ({detail}).")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]


def _is_busy(error: Exception) -> bool:
    return _code(error) == "BUSY"
