"""A process's few connections to one server, and the threads that use them.

Threads serve every event loop alike. A piece of work is done again from its start when its connection breaks.
"""

import atexit
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from surestep.errors import StoreError
from surestep.hosts.sql.address import UNREADABLE
from surestep.hosts.sql.database import Found

Connection = psycopg.Connection[Any]

NOW = "date_part('epoch', clock_timestamp())"

WORKERS = 4
OUTAGE_SECONDS = 60
"""How long work waits for a server that has answered before."""
_UNNOTICED_SECONDS = 2
_IDLE_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.005, 0.25

_DEFAULTS = {
    "fallback_application_name": "surestep",
    "connect_timeout": "10",
    # Without these, a connection whose packets vanish would be waited on for many minutes.
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}
_PASSING = (
    errors.DeadlockDetected,
    errors.SerializationFailure,
    errors.LockNotAvailable,
    # A workflow was pruned just as a run came to use it.
    errors.ForeignKeyViolation,
)

_log = logging.getLogger("surestep")


class Pool:
    def __init__(self, server: str) -> None:
        try:
            given = conninfo_to_dict(server)
        except (psycopg.Error, UnicodeError):
            # Its message quotes the URL.
            raise StoreError(UNREADABLE) from None
        self._settings: dict[str, Any] = {**_DEFAULTS, **given, "client_encoding": "utf8"}
        self._idle = deque[Connection]()
        self._jobs = SimpleQueue[Callable[[], None]]()
        self._has_answered = False
        self._is_missed = threading.Lock()
        """Held from when an outage is reported until the server answers again."""
        self._ahead = time.time() - time.monotonic()
        self.schemas: set[str] = set()
        """Those that are known to hold a store."""
        for _ in range(WORKERS):
            threading.Thread(target=self._work, name="surestep-postgres", daemon=True).start()

    def submit(
        self, work: Callable[[Connection], Found], explain: Callable[[psycopg.Error], Exception]
    ) -> Future[Found]:
        future, deadline = Future[Found](), time.monotonic() + OUTAGE_SECONDS

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self.run(work, deadline))
                except Exception as error:
                    future.set_exception(explain(error) if isinstance(error, psycopg.Error) else error)

        self._jobs.put(job)
        return future

    def run(self, work: Callable[[Connection], Found], deadline: float) -> Found:
        """In this thread."""
        pause, began = _FIRST_PAUSE, time.monotonic()
        while True:
            connection = None
            try:
                connection = self._connection()
                return work(connection)
            except psycopg.Error as error:
                may_pass = connection is None or connection.closed or isinstance(error, _PASSING)
                if connection and isinstance(error, errors.ReadOnlySqlTransaction):
                    # After a failover, a new connection leads to the new primary.
                    connection.close()
                if not (may_pass and self._has_answered and time.monotonic() < deadline):
                    raise
                is_outage = connection is None and time.monotonic() - began > _UNNOTICED_SECONDS
                if is_outage and self._is_missed.acquire(blocking=False):
                    _log.warning("Waiting up to %d s for Postgres (%s).", OUTAGE_SECONDS, cause_of(error))
            finally:
                if connection and not connection.closed:
                    self._idle.append(connection)
            time.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)

    def now(self) -> float:
        """By the server's clock."""
        return time.monotonic() + self._ahead

    def read_clock(self, connection: Connection) -> None:
        asked = time.monotonic()
        [(reading,)] = connection.execute(f"SELECT {NOW}")
        self.set_clock(reading, asked)

    def set_clock(self, reading: float, asked: float) -> None:
        """The server read its clock at some time since `asked`. Ours moves no further than that proves."""
        self._ahead = min(max(self._ahead, reading - time.monotonic()), reading - asked)

    def close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _connection(self) -> Connection:
        with suppress(IndexError):
            return self._idle.pop()
        # Nothing outlasts a transaction, so a pooler may hand each one to another backend.
        connection = psycopg.connect(
            **self._settings, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        )
        self._has_answered = True
        with suppress(RuntimeError):  # It was not missed.
            self._is_missed.release()
            _log.warning("Postgres answers again.")
        return connection

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
            except Empty:
                self.close_idle()


def cause_of(error: psycopg.Error) -> str:
    # The lines after the first may quote a row.
    return " ".join(str(error).partition("\n")[0].split())


_pools: dict[tuple[int, str], Pool] = {}
"""By process too. A fork leaves its parent's connections alone, and has none of its threads."""
_guards: dict[int, threading.Lock] = {}


def pool_for(server: str) -> Pool:
    process = os.getpid()
    if (process, server) not in _pools:
        with _guards.setdefault(process, threading.Lock()):
            if (process, server) not in _pools:
                _pools[process, server] = Pool(server)
    return _pools[process, server]


@atexit.register
def _hang_up() -> None:
    for (process, _), pool in list(_pools.items()):
        if process == os.getpid():
            pool.close_idle()
