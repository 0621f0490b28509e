"""A run's journal, written through to its store."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping

from surestep.errors import StoreError
from surestep.hosts.sql.database import Database
from surestep.interpreter.effects import Outcome
from surestep.interpreter.journal import Entry, Journal, decode_outcome, encode_outcome
from surestep.interpreter.keys import Key

_ENTRIES_AT_A_TIME = 500
"""A few milliseconds' worth, for which other tasks wait."""


class StoredJournal(Journal):
    def __init__(
        self, database: Database, number: int, entries: Mapping[str, Entry], is_saved: bool = True
    ) -> None:
        super().__init__(entries, is_durable=True)
        self.database = database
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
            await self.database.write(self.saving())
        except StoreError:
            # They have been paid for, and the write that ends the run may yet succeed.
            self._changed |= changed
            raise

    def saving(self) -> Callable[[], None]:
        """A write of all that has changed so far."""
        changed, self._changed = self._changed, {}
        leaves_format_1, self._was_migrated = self._was_migrated, False
        number, database = self.number, self.database
        rows, dropped = [], []
        for key in changed:
            if entry := self.entries.get(key):
                outcome = encode_outcome(entry.outcome)
                rows.append((number, key, entry.kind, entry.request, entry.started, entry.ended, outcome))
            else:
                dropped.append((number, key))

        def save() -> None:
            database.each("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            if dropped:
                database.each("DELETE FROM entries WHERE run = ? AND key = ?", dropped)
            if leaves_format_1:
                database.query("DELETE FROM effects WHERE run = ?", (number,))

        return save


async def read_entries(database: Database, number: int, kinds: Collection[str] = ()) -> dict[str, Entry]:
    if not database.has_table("entries"):
        return {}
    entries = {}
    rows = database.query(
        "SELECT key, kind, request, started, ended, outcome FROM entries WHERE run = ?", (number,)
    )
    for key, kind, request, started, ended, outcome in rows:
        if kinds and kind not in kinds:
            continue
        entries[key] = Entry(kind, request, started, ended, decode_outcome(outcome))
        if not len(entries) % _ENTRIES_AT_A_TIME:
            await asyncio.sleep(0)
    return entries


def read_format_1(database: Database, number: int) -> dict[str, Outcome] | None:
    """None in a store that never had that format."""
    if not database.has_table("effects"):
        return None
    rows = database.query("SELECT key, outcome FROM effects WHERE run = ?", (number,))
    return {key: decode_outcome(outcome) for key, outcome in rows}
