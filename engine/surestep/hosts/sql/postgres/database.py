"""A store's schema in Postgres. Opening one costs nothing, since a process's stores share their pool."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from concurrent.futures import Future
from contextlib import asynccontextmanager
from functools import partial

import psycopg
from psycopg import errors

from surestep.errors import StoreError
from surestep.hosts.sql.address import PostgresAddress
from surestep.hosts.sql.database import Claim, Found
from surestep.hosts.sql.postgres.leases import LAPSED, Lease, update_unlocked
from surestep.hosts.sql.postgres.pool import NOW, Connection, cause_of, pool_for
from surestep.hosts.sql.postgres.schema import Tables

_WATCH = update_unlocked(f"watched = {NOW} + 10", f"name = ? AND watched < {NOW} + 5")


class PostgresDatabase:
    is_remote = True

    def __init__(self, address: PostgresAddress, create: bool) -> None:
        self.name, self.home = address.shown, address.url
        self.hash_key = b""
        self._address = address
        self._create = create
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            is_within_a_loop = False
        else:
            is_within_a_loop = True
        # An event loop must not wait for the server, so there the first use tells what is wrong.
        if not is_within_a_loop:
            self._submit(lambda tables: tables.open(create)).result()

    def now(self) -> float:
        return pool_for(self._address.server).now()

    async def read(self, work: Callable[[Tables], Found]) -> Found:
        return await asyncio.wrap_future(self._submit(work))

    @asynccontextmanager
    async def claim(self, name: str, by_force: bool = False) -> AsyncIterator[Claim]:
        async with Lease(self._address, self._submit, name, by_force).held() as lease:
            self.hash_key = lease.hash_key
            yield lease

    async def claimed(self, names: Collection[str]) -> set[str]:
        sql = f"SELECT name FROM claims WHERE name = ANY(?) AND NOT {LAPSED}"
        given = list(names), self._address.lease
        return (
            {name for (name,) in await self.read(lambda tables: tables.query(sql, given))} if names else set()
        )

    async def drafts(self, name: str) -> str | None:
        def watch(tables: Tables) -> str | None:
            tables.query(_WATCH, (name,))
            rows = tables.query("SELECT drafts FROM claims WHERE name = ?", (name,))
            return rows[0][0] if rows else None

        return await self.read(watch)

    async def reclaim_space(self) -> None:
        """The server vacuums by itself."""

    def close(self) -> None:
        """The pool stays, and closes connections that nothing uses."""

    def _submit(self, work: Callable[[Tables], Found]) -> Future[Found]:
        return pool_for(self._address.server).submit(partial(self._in_schema, work), self._explain)

    def _in_schema(self, work: Callable[[Tables], Found], connection: Connection) -> Found:
        tables, schema = Tables(connection, self._address), self._address.schema
        pool = pool_for(self._address.server)
        if schema in pool.schemas:
            try:
                return work(tables)
            except (errors.UndefinedTable, errors.InvalidSchemaName):
                pool.schemas.discard(schema)
        tables.open(self._create)
        pool.read_clock(connection)
        pool.schemas.add(schema)
        return work(tables)

    def _explain(self, error: psycopg.Error) -> StoreError:
        is_unreached = isinstance(error, psycopg.OperationalError) and (error.sqlstate or "57")[:2] == "57"
        return StoreError(
            f"The store {self.name} cannot be {'reached' if is_unreached else 'used'} ({cause_of(error)})."
        )
