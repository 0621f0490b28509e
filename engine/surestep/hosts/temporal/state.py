"""A run as Temporal keeps it. Histories outlive releases, so these names and shapes are a format.

Releases also run side by side during an upgrade, so whatever is read here may have keys from a later one.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Self

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from surestep.hosts.migration import migrated
from surestep.hosts.replay import RunRecord
from surestep.interpreter.effects import Outcome, Returned, Unanswered
from surestep.interpreter.journal import Entry, decode_outcome, encode_outcome, entry_from_json, entry_to_json
from surestep.interpreter.result import Result
from surestep.spec.bundles import unpack
from surestep.values import Json

WORKFLOW = "surestep.run"
ACTIVITY = "surestep.effect"
UPDATE = "resume"
QUERY = "read"
MEMO = "surestep"
ID_PREFIX = "surestep:"


class Job(BaseModel):
    """What never changes in a run. It is the workflow's first argument."""

    run_id: str
    name: str
    digest: str
    bundle: str
    input: Json


class Resumption(BaseModel):
    """The update that starts another stretch."""

    after: int
    """The stretch whose result the caller saw."""
    settings: Json
    answers: dict[str, Returned | Unanswered]


@dataclass(kw_only=True)
class State:
    """All the rest. It is the workflow's second argument, and its result."""

    settings: Json
    result: Result
    stretch: int = 0
    """Counts the times that the run was resumed, by a caller or by a deadline."""
    announced: bool = False
    """Whether this stretch's first event has been told."""
    answers: dict[str, Returned | Unanswered] = field(default_factory=dict)
    entries: dict[str, Entry] = field(default_factory=dict)
    outcomes: dict[str, Outcome] | None = None
    """The journal of a state in format 1, until `migrate`."""
    closed: bool = False
    """Nothing can resume it, whatever its status."""
    abridged: bool = False
    """The journal was too big to send along, and has to be queried."""
    unknown: dict[str, Json] = field(default_factory=dict)
    """The keys of a later release, handed on as they came."""

    @property
    def running(self) -> bool:
        return self.result.status == "running"

    def memo(self) -> dict[str, Json]:
        """What can be read without a worker, and shows in Temporal's own lists."""
        return {MEMO: {"status": self.result.status, "stretch": self.stretch}}

    def record(self, job: Job) -> RunRecord:
        return RunRecord(unpack(job.bundle), job.input, self.settings["limits"], self.entries, self.result)

    async def migrate(self, job: Job, time: float, result: Result) -> None:
        """`result` is the one that the state came with."""
        if self.outcomes or (self.outcomes is not None and result.status != "running"):
            self.entries.update(await migrated(replace(self.record(job), result=result), self.outcomes, time))
        self.outcomes = None

    def to_json(self) -> Json:
        return {
            **self.unknown,
            **{name: getattr(self, name) for name in _STATE_KEYS},
            "result": result_to_json(self.result),
            "answers": _outcomes_to_json(self.answers),
            "entries": {key: entry_to_json(entry) for key, entry in self.entries.items()},
            "outcomes": self.outcomes and _outcomes_to_json(self.outcomes),
        }

    @classmethod
    def from_json(cls, saved: Json) -> Self:
        journals: Json = {
            name: {key: decode_outcome(text) for key, text in saved[name].items()}
            for name in ("answers", "outcomes")
            if saved.get(name) is not None
        }
        journals["entries"] = {key: entry_from_json(entry) for key, entry in saved.get("entries", {}).items()}
        known = {name: value for name, value in saved.items() if name in _STATE_KEYS}
        unknown = {name: value for name, value in saved.items() if name not in _STATE_KEYS}
        return cls(**{**known, **journals, "result": Result.model_validate(saved["result"])}, unknown=unknown)


_STATE_KEYS = tuple(member.name for member in fields(State) if member.name != "unknown")


def result_to_json(result: Result) -> Json:
    """With the fields of a wait that the public JSON leaves out."""
    return {**result.model_dump(), "waiting": [to_jsonable_python(dict(wait)) for wait in result.waiting]}


def _outcomes_to_json(outcomes: Json) -> Json:
    return {key: encode_outcome(outcome).decode() for key, outcome in outcomes.items()}
