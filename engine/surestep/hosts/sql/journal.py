"""A run's journal, written through to its store."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache

from surestep.errors import StoreError
from surestep.hosts.sql.database import Claim, Database, Queries, Write, marks
from surestep.interpreter.effects import Outcome
from surestep.interpreter.journal import Entry, Journal, decode_outcome, encode_outcome
from surestep.interpreter.keys import Key

_ENTRIES_AT_A_TIME = 500
"""A few milliseconds' worth, for which other tasks wait."""
_ROWS_IN_A_STATEMENT = 64
_COLUMNS = "kind", "request", "started", "ended", "outcome"
_OR_REPLACE = f"ON CONFLICT (run, key) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in _COLUMNS)}"


class StoredJournal(Journal):
    def __init__(
        self,
        claim: Claim,
        number: int,
        entries: Mapping[str, Entry],
        clock: Callable[[], float],
        is_saved: bool = True,
    ) -> None:
        super().__init__(entries, is_durable=True, clock=clock)
        self.claim = claim
        self.number = number
        self._changed = dict.fromkeys(() if is_saved else entries)
        self._was_migrated = not is_saved

    def record(self, key: Key, entry: Entry) -> None:
        self.entries[key.text] = entry
        self._changed[key.text] = None

    def forget(self, keys: Iterable[Key]) -> None:
        for key in keys:
            self.entries.pop(key.text, None)
            self._changed[key.text] = None

    @property
    def is_behind(self) -> bool:
        return len(self._changed) > _ENTRIES_AT_A_TIME

    async def commit(self) -> None:
        changed = self._changed
        try:
            await self.claim.write(self.saving())
        except StoreError:
            # They have been paid for, and the write that ends the run may yet succeed.
            self._changed |= changed
            raise

    def saving(self) -> Write:
        """A write of all that has changed so far."""
        changed, self._changed = self._changed, {}
        leaves_format_1, self._was_migrated = self._was_migrated, False
        number = self.number
        rows, dropped = [], []
        for key in changed:
            if entry := self.entries.get(key):
                outcome = encode_outcome(entry.outcome)
                rows.append((number, key, entry.kind, entry.request, entry.started, entry.ended, outcome))
            else:
                dropped.append(key)

        def save(tables: Queries) -> None:
            for start in range(0, len(rows), _ROWS_IN_A_STATEMENT):
                some = rows[start : start + _ROWS_IN_A_STATEMENT]
                places = ", ".join(["(?, ?, ?, ?, ?, ?, ?)"] * len(some))
                tables.query(
                    f"INSERT INTO entries VALUES {places} {_OR_REPLACE}",
                    [value for row in some for value in row],
                )
            for key in dropped:
                tables.query("DELETE FROM entries WHERE run = ? AND key = ?", (number, key))
            if leaves_format_1:
                tables.query("DELETE FROM effects WHERE run = ?", (number,))

        return save


async def read_entries(database: Database, number: int, kinds: Collection[str] = ()) -> dict[str, Entry]:
    sql = f"SELECT key, {', '.join(_COLUMNS)} FROM entries WHERE run = ?"
    sql += f" AND kind IN ({marks(kinds)})" if kinds else ""
    rows = await database.read(
        lambda tables: (
            tables.query(f"{sql} ORDER BY key", (number, *kinds)) if tables.has_table("entries") else []
        )
    )
    # Most visits and verdicts end alike, and an outcome is never changed, so equal ones share an object.
    entries, decode = {}, lru_cache(maxsize=64)(decode_outcome)
    for key, kind, request, started, ended, outcome in rows:
        entries[key] = Entry(kind, request, started, ended, decode(outcome))
        if not len(entries) % _ENTRIES_AT_A_TIME:
            await asyncio.sleep(0)
    return entries


def read_format_1(tables: Queries, number: int) -> dict[str, Outcome] | None:
    """None in a store that never had that format."""
    if not tables.has_table("effects"):
        return None
    rows = tables.query("SELECT key, outcome FROM effects WHERE run = ?", (number,))
    return {key: decode_outcome(outcome) for key, outcome in rows}
