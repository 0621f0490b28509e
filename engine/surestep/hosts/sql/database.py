"""The SQLite file: its tables, its format version and its errors."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from surestep.errors import StoreError
from surestep.hosts.sql.locks import FileLock

APPLICATION_ID = int.from_bytes(b"SURE")
FORMAT_VERSION = 1
BUSY_SECONDS = 60

_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE programs (digest TEXT PRIMARY KEY, bundle TEXT NOT NULL);
CREATE TABLE runs (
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
);
CREATE INDEX due_runs ON runs (coalesce(deadline, 0)) WHERE status = 'running' OR deadline IS NOT NULL;
CREATE TABLE effects (
    run INTEGER NOT NULL,
    key TEXT NOT NULL,
    outcome BLOB NOT NULL,
    PRIMARY KEY (run, key)
) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

_CAUSES = {
    "NOTADB": "is not a Surestep store",
    "CORRUPT": "is damaged",
    "READONLY": "is read-only",
    "FULL": "is on a full disk",
    "CANTOPEN": "cannot be opened",
    "IOERR": "cannot be read or written; the disk may be full",
    "BUSY": f"has been locked by another program for {BUSY_SECONDS} s",
}


_NO_PATH = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]+):/|file:|:memory:$|\.?$", re.IGNORECASE)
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


class Database:
    """One connection, shared by threads. Every write is on disk when it returns."""

    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        self.real_path = os.path.realpath(path)
        self._guard = threading.RLock()
        if not path.exists() and not create:
            raise StoreError(f"There is no store at {path}.")
        try:
            self._open()
        except (sqlite3.Error, OSError) as error:
            raise self._explain(error) from error

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._guard:
            try:
                return self._connection.execute(sql, parameters).fetchall()
            except (sqlite3.Error, OverflowError) as error:
                raise self._explain(error) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guard:
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.query("ROLLBACK")

    def lock(self, name: str, wait: bool = False) -> FileLock | None:
        try:
            return FileLock.take(f"{self.real_path}-locks/{name}", wait)
        except OSError as error:
            raise self._explain(error) from error

    def close(self) -> None:
        with self._guard:
            self._connection.close()

    def _open(self) -> None:
        if not os.path.exists(self.real_path):
            os.makedirs(os.path.dirname(self.real_path), exist_ok=True)
            # Inputs and replies are for the owner's eyes only.
            os.close(os.open(self.real_path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._connection = sqlite3.connect(
            self.real_path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            self._connection.execute("PRAGMA synchronous = FULL")
            if self._is_blank():
                self._set_up()
        except BaseException:
            self._connection.close()
            raise

    def _is_blank(self) -> bool:
        application, version, tables = self._connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        # SQLite takes a file of one byte for an empty one.
        if (application, version, tables) == (0, 0, 0) and os.path.getsize(self.real_path) != 1:
            return True
        if application != APPLICATION_ID:
            raise StoreError(f"{self.path} is not a Surestep store. It was left as it is.")
        if version > FORMAT_VERSION:
            raise StoreError(
                f"{self.path} has format version {version}, and this Surestep reads up to {FORMAT_VERSION}. "
                "Upgrade Surestep to open it."
            )
        return False

    def _set_up(self) -> None:
        # SQLite does not wait for its own lock when it changes the journal mode.
        lock = self.lock("setup", wait=True)
        assert lock
        try:
            if self._is_blank():
                self._connection.execute("PRAGMA journal_mode = WAL")
                self._connection.executescript(_TABLES)
        finally:
            lock.release()

    def _explain(self, error: Exception) -> StoreError:
        name = getattr(error, "sqlite_errorname", "SQLITE_").split("_")[1]
        detail = error.strerror if isinstance(error, OSError) else error
        return StoreError(f"The store {self.path} {_CAUSES.get(name, 'cannot be used')} ({detail}).")
