"""A store's tables in Postgres, and how the store's SQL and text get there."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

import psycopg

from surestep.errors import StoreError
from surestep.hosts.sql.address import PostgresAddress
from surestep.hosts.sql.database import DUE_INDEX, FORMAT_VERSION, LIST_INDEXES, require_known_format
from surestep.hosts.sql.postgres.pool import Connection

_TABLES = {
    "store_format": "version integer NOT NULL, hash_key bytea NOT NULL",
    "programs": "digest text PRIMARY KEY, bundle text NOT NULL",
    # Ids are searched by range, so they sort by bytes whatever the database's language.
    "runs": """
        number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        id text COLLATE "C" NOT NULL UNIQUE,
        workflow text NOT NULL,
        program text NOT NULL REFERENCES programs,
        status text NOT NULL,
        created float8 NOT NULL,
        updated float8 NOT NULL,
        deadline float8,
        asked float8,
        settings text NOT NULL,
        result text,
        input text NOT NULL""",
    "entries": """
        run bigint NOT NULL,
        key text COLLATE "C" NOT NULL,
        kind text NOT NULL,
        request text NOT NULL,
        started float8 NOT NULL,
        ended float8 NOT NULL,
        outcome bytea NOT NULL,
        PRIMARY KEY (run, key)""",
    "claims": """
        name text COLLATE "C" PRIMARY KEY,
        token text NOT NULL,
        expires float8 NOT NULL,
        watched float8 NOT NULL DEFAULT 0,
        drafts text""",
}
_TABLE = re.compile(rf"\b(FROM|INTO|UPDATE|JOIN|TABLE|ON|REFERENCES) ({'|'.join(_TABLES)})\b")
_SETTING_UP = int.from_bytes(b"SURESTEP")
"""The key of an advisory lock."""

# Postgres has no NUL in text, and UTF-8 no lone surrogate.
_UNSTORABLE = re.compile("[\x00\x01\ud800-\udfff]")
_ESCAPED = re.compile("\x01(....)")


class Tables:
    """One connection's view of a store."""

    version = FORMAT_VERSION

    def __init__(self, connection: Connection, address: PostgresAddress) -> None:
        self._connection = connection
        self._address = address

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        cursor = self._connection.execute(_native(sql, self._address.schema), _escaped(parameters) or None)
        return [tuple(map(_unescaped, row)) for row in cursor] if cursor.rownumber is not None else []

    def has_table(self, name: str) -> bool:
        return name in _TABLES

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # A process that freezes within one must not keep its locks, and a commit must be on disk.
        lease = round(self._address.lease * 1000)
        self.query(
            f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = {lease}; "
            f"SET LOCAL lock_timeout = {2 * lease}; SELECT set_config('synchronous_commit', 'on', true) "
            "WHERE current_setting('synchronous_commit') = 'off'"
        )
        try:
            yield
        except BaseException:
            with suppress(psycopg.Error):
                self._connection.rollback()
            raise
        self._connection.commit()

    def open(self, create: bool) -> None:
        """Of several processes that find no store, one makes it."""
        if self._holds_a_store():
            return
        if not create:
            raise StoreError(f"There is no store at {self._address}.")
        with self.transaction():
            self.query(f"SELECT pg_advisory_xact_lock({_SETTING_UP})")
            if not self._holds_a_store():
                self._create()

    def _holds_a_store(self) -> bool:
        found = self.query(
            "SELECT relname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace "
            "WHERE nspname = ?",
            (self._address.schema,),
        )
        if ("store_format",) in found:
            [(version,)] = self.query("SELECT version FROM store_format")
            require_known_format(str(self._address), version)
        elif found:
            raise StoreError(
                f"The schema `{self._address.schema}` at {self._address} has other tables, and is not a "
                "Surestep store. It was left as it is. Name another with `?schema=NAME`."
            )
        return bool(found)

    def _create(self) -> None:
        schema = self._address.schema
        [(encoding,)] = self.query("SHOW server_encoding")
        if encoding not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"The database {self._address} is encoded in {encoding}. A store needs UTF8.")
        # `IF NOT EXISTS` would need the right to create one, even where it has been made for us.
        if not self.query("SELECT 1 FROM pg_namespace WHERE nspname = ?", (schema,)):
            self.query(f'CREATE SCHEMA "{schema}"')
        for name, columns in _TABLES.items():
            self.query(f"CREATE TABLE {name} ({columns})")
        for index in (DUE_INDEX, *LIST_INDEXES):
            self.query(index)
        self.query("INSERT INTO store_format VALUES (?, ?)", (FORMAT_VERSION, os.urandom(32)))


@lru_cache(maxsize=512)
def _native(sql: str, schema: str) -> str:
    """Tables get their schema, so that no `search_path` can lead to an application's own."""
    numbers = itertools.count(1)
    return _TABLE.sub(rf'\1 "{schema}".\2', re.sub(r"\?", lambda _: f"${next(numbers)}", sql))


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return _UNSTORABLE.sub(lambda found: f"\x01{ord(found[0]):04x}", value)
    return list(map(_escaped, value)) if isinstance(value, list | tuple) else value


def _unescaped(value: object) -> object:
    if isinstance(value, str) and "\x01" in value:
        return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), value)
    return value
