"""A claim in Postgres is a row that its holder keeps renewing, and that another may take once it has lapsed.

Each write begins by renewing that row, which locks it. So a write comes wholly before a takeover, or fails.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from functools import partial

from surestep.errors import RunBusyError
from surestep.hosts.sql.address import PostgresAddress
from surestep.hosts.sql.database import Queries, Write, require_known_format
from surestep.hosts.sql.postgres.pool import NOW, Connection, Pool, pool_for
from surestep.hosts.sql.postgres.schema import Tables

LAPSED = f"greatest(claims.expires, date_part('epoch', pg_postmaster_start_time()) + ?) < {NOW}"
"""Nobody could renew while the server was down, so after a restart all get one more lease."""

TICK_SECONDS = 0.25
"""How soon a holder learns that its run was cancelled or taken over."""
STALLED_LEASES = 6
"""An event loop that has stood still for as long as this many leases counts as hung."""
_PARTING_SECONDS = 5

_TAKE = (
    f"INSERT INTO claims (expires, name, token) VALUES ({NOW} + ?, ?, ?) ON CONFLICT (name) DO UPDATE "
    "SET token = excluded.token, expires = excluded.expires, drafts = NULL "
    f"WHERE ? OR claims.token = excluded.token OR {LAPSED} "
    f"RETURNING {NOW}, (SELECT version FROM store_format), (SELECT hash_key FROM store_format)"
)
_RENEW = f"UPDATE claims SET expires = {NOW} + ? WHERE name = ? AND token = ? RETURNING {NOW}"


def update_unlocked(change: str, condition: str) -> str:
    """It passes over a claim whose holder is writing, which may take long."""
    return (
        f"UPDATE claims SET {change} WHERE name IN "
        f"(SELECT name FROM claims WHERE {condition} FOR UPDATE SKIP LOCKED) RETURNING token"
    )


_RENEW_ALL = update_unlocked(f"expires = {NOW} + ?", "name = ANY(?) AND token = ANY(?)")
_PUBLISH = update_unlocked("drafts = ?", "name = ? AND token = ?")


class Lease:
    def __init__(
        self,
        address: PostgresAddress,
        submit: Callable[[Callable[[Tables], object]], Future[object]],
        name: str,
        by_force: bool,
    ) -> None:
        self.address = address
        self.name = name
        self.token = os.urandom(16).hex()
        self.hash_key = b""
        self.is_lost = False
        self.drafts: Callable[[], str] | None = None
        self.published = ""
        self.renewed = self.heard = time.monotonic()
        """When a renewal was last sent that succeeded, and when its event loop last moved."""
        self._submit = submit
        self._by_force = by_force
        self._pool = pool_for(address.server)
        self._loop = asyncio.get_running_loop()
        self._alarm: asyncio.Timeout | None = None
        self._is_taken = False
        self._guard = threading.RLock()
        self._queued: list[tuple[Write, Future[None]]] = []
        self._is_writing = False

    @asynccontextmanager
    async def held(self) -> AsyncIterator["Lease"]:
        """If it is lost, the work within is cancelled, and `RunBusyError` raised."""
        keeper, alarm, may_wait = _keeper_of(self._pool), asyncio.timeout(None), True
        try:
            await self.write(_nothing)
            keeper.add(self)
            async with alarm:
                self._alarm = alarm
                yield self
        except TimeoutError:
            if alarm.expired():
                raise RunBusyError(self.name) from None
            raise
        except GeneratorExit:
            may_wait = False
            raise
        finally:
            self._alarm = None
            keeper.discard(self)
            if (self._is_taken or self._is_writing) and not self.is_lost:
                given_up = self._queue(self._give_up)
                if may_wait:
                    # Whatever keeps it from being given up, it lapses.
                    with suppress(Exception):
                        await asyncio.wait_for(asyncio.wrap_future(given_up), _PARTING_SECONDS)

    async def write(self, work: Write) -> None:
        await asyncio.wrap_future(self._queue(work))

    def write_last(self, work: Write) -> None:
        self._queue(work)

    async def require(self) -> None:
        while self.is_lost or time.monotonic() - self.renewed > self.address.lease * 0.75:
            await self.write(_nothing)

    def offer(self, drafts: Callable[[], str]) -> None:
        self.drafts = drafts

    def tell(self, is_lost: bool) -> None:
        """From the keeper's thread."""

        def hear() -> None:
            self.heard = time.monotonic()
            if is_lost and self._alarm and not self._alarm.expired():
                self.is_lost = True
                self._alarm.reschedule(0)

        with suppress(RuntimeError):  # The loop has been closed.
            self._loop.call_soon_threadsafe(hear)

    def _give_up(self, tables: Queries) -> None:
        tables.query("DELETE FROM claims WHERE name = ?", (self.name,))

    def _queue(self, work: Write) -> Future[None]:
        done = Future[None]()
        done.set_running_or_notify_cancel()
        with self._guard:
            self._queued.append((work, done))
            if not self._is_writing:
                self._write_queued()
        return done

    def _write_queued(self) -> None:
        """One transaction at a time, for all that has come up since the last."""
        with self._guard:
            batch, self._queued = self._queued, []
            self._is_writing = bool(batch)
        if batch:
            written = self._submit(partial(self._commit, [work for work, _ in batch]))
            written.add_done_callback(partial(self._report, [done for _, done in batch]))

    def _report(self, waiting: Sequence[Future[None]], written: Future[object]) -> None:
        self._write_queued()
        for done in waiting:
            if error := written.exception():
                done.set_exception(error)
            else:
                done.set_result(None)

    def _commit(self, writes: Sequence[Write], tables: Tables) -> None:
        lease, key = self.address.lease, (self.name, self.token)
        with tables.transaction():
            asked = time.monotonic()
            if self._is_taken:
                rows = tables.query(_RENEW, (lease, *key))
            elif rows := tables.query(_TAKE, (lease, *key, self._by_force, lease)):
                [(_, version, self.hash_key)] = rows
                # Another replica may have been upgraded since this one started.
                require_known_format(str(self.address), version)
            if not rows:
                self.is_lost = self._is_taken
                raise RunBusyError(self.name)
            self._pool.set_clock(rows[0][0], asked)
            for write in writes:
                write(tables)
        self._is_taken, self.renewed = True, asked


def _nothing(_: object) -> None:
    pass


class _Keeper:
    """Renews a process's leases from a thread of its own, so that a busy pool or event loop loses none."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._leases: set[Lease] = set()
        self._is_needed = threading.Event()
        threading.Thread(target=self._keep, name="surestep-leases", daemon=True).start()

    def add(self, lease: Lease) -> None:
        self._leases.add(lease)
        self._is_needed.set()

    def discard(self, lease: Lease) -> None:
        self._leases.discard(lease)

    def _keep(self) -> None:
        while True:
            self._is_needed.clear()
            if not self._leases:
                self._is_needed.wait()
            time.sleep(TICK_SECONDS)
            by_store: dict[PostgresAddress, list[Lease]] = {}
            for lease in self._leases.copy():
                by_store.setdefault(lease.address, []).append(lease)
            for address, leases in by_store.items():
                # A run's own writes report what matters. Without this thread, every lease would lapse.
                with suppress(Exception):
                    self._pool.run(partial(_tend, address, leases), time.monotonic() + TICK_SECONDS)


_keepers: dict[Pool, _Keeper] = {}


def _keeper_of(pool: Pool) -> _Keeper:
    # Of two threads that come at once, both get the same.
    return _keepers.get(pool) or _keepers.setdefault(pool, _Keeper(pool))


def _tend(address: PostgresAddress, leases: list[Lease], connection: Connection) -> None:
    tables, asked = Tables(connection, address), time.monotonic()
    due = {
        lease.token: lease
        for lease in leases
        if asked - lease.renewed > address.lease / 4 and asked - lease.heard < address.lease * STALLED_LEASES
    }
    if due:
        names = [lease.name for lease in due.values()]
        for (token,) in tables.query(_RENEW_ALL, (address.lease, names, list(due))):
            due[token].renewed = asked
    names = [lease.name for lease in leases]
    is_watched = dict(
        tables.query(f"SELECT token, watched > {NOW} FROM claims WHERE name = ANY(?)", (names,))
    )
    for lease in leases:
        is_lost = lease.token not in is_watched
        if is_lost or asked - lease.heard > address.lease / 4:
            lease.tell(is_lost)
    for lease in leases:
        drafts = lease.drafts() if lease.drafts and is_watched.get(lease.token) else lease.published
        if drafts != lease.published and tables.query(_PUBLISH, (drafts, lease.name, lease.token)):
            lease.published = drafts
