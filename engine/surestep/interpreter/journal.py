"""The record of a run. To resume a run is to run it again from the start, against its journal."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from pydantic_core import SchemaSerializer

from surestep.interpreter.effects import Failed, Outcome, Replied, Returned, Unanswered
from surestep.interpreter.keys import Key, Kind
from surestep.values import Json


@dataclass(slots=True)
class Entry:
    kind: Kind
    request: str
    """The digest of what was asked. Empty where the key says it all."""
    started: float
    ended: float
    outcome: Outcome


class Journal:
    """Kept in memory. A store's journal also notes each change, and writes them at a `commit`."""

    def __init__(
        self,
        entries: Mapping[str, Entry] | None = None,
        is_durable: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.entries = dict(entries or {})
        """By the text of their keys."""
        self.is_durable = is_durable
        """Whether it may outlive this process, and so be replayed by another release."""
        self.clock = clock
        self.checkpoints: dict[str, Any] = {}
        """What a replay would only work out again, by visit. It is never stored."""

    def find(self, key: Key, request: str = "") -> Entry | None:
        """Whatever it was recorded for. Only a migration has a use for `request`."""
        return self.entries.get(key.text)

    def record(self, key: Key, entry: Entry) -> None:
        self.entries[key.text] = entry

    def forget(self, keys: Iterable[Key]) -> None:
        """Drops the errors that ended a run, so that resuming it tries those calls again."""
        for key in keys:
            self.entries.pop(key.text, None)

    @property
    def is_behind(self) -> bool:
        """Whether so much is unwritten that a later commit would take long."""
        return False

    async def commit(self) -> None:
        """When it returns, a crash loses nothing that has been recorded."""


@cache
def _codec() -> TypeAdapter[Outcome]:
    return TypeAdapter(Annotated[Outcome, Field(discriminator="type")])


@cache
def _serializer_of(type_name: str) -> SchemaSerializer:
    """Twice as fast as the union's."""
    classes = {"returned": Returned, "replied": Replied, "failed": Failed, "unanswered": Unanswered}
    return TypeAdapter(classes[type_name]).serializer


def encode_outcome(outcome: Outcome) -> bytes:
    # Defaults are left out, which makes them part of the format. The type has one too, and is put back.
    members = _serializer_of(outcome.type).to_json(outcome, exclude_defaults=True)[1:]
    return b'{"type":"%s"%s%s' % (outcome.type.encode(), b"" if members == b"}" else b",", members)


def decode_outcome(encoded: bytes | str) -> Outcome:
    return _codec().validate_json(encoded)


def entry_to_json(entry: Entry) -> Json:
    return [entry.kind, entry.request, entry.started, entry.ended, encode_outcome(entry.outcome).decode()]


def entry_from_json(saved: Json) -> Entry:
    kind, request, started, ended, outcome, *_ = saved
    return Entry(kind, request, started, ended, decode_outcome(outcome))
