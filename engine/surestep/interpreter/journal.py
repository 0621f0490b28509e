"""The record of a run's effects. To resume a run is to run it again from the start, against its journal."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Annotated

from pydantic import Field, TypeAdapter

from surestep.interpreter.effects import Outcome


class Journal:
    """Kept in memory. A store's journal also commits each change before it returns."""

    def __init__(self, outcomes: Mapping[str, Outcome] | None = None) -> None:
        self.outcomes = dict(outcomes or {})

    def record(self, key: str, outcome: Outcome) -> None:
        self.outcomes[key] = outcome

    def forget(self, keys: Collection[str]) -> None:
        """Drops the errors that ended a run, so that resuming it tries those calls again."""
        for key in keys:
            self.outcomes.pop(key, None)


@cache
def _codec() -> TypeAdapter[Outcome]:
    return TypeAdapter(Annotated[Outcome, Field(discriminator="type")])


def encode_outcome(outcome: Outcome) -> bytes:
    return _codec().dump_json(outcome)


def decode_outcome(encoded: bytes | str) -> Outcome:
    return _codec().validate_json(encoded)
