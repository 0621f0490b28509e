"""What an evaluation found. `eval --json` prints it as it is, so the names are a format."""

import math
from typing import Literal

from pydantic import Field, computed_field

from surestep.interpreter.result import Frozen, Status, Usage
from surestep.values import Json

Validity = Literal["valid", "mended", "repaired", "degraded", "failed", "waiting"]
"""The worst that befell a row: `valid` means valid at once."""

VALIDITIES: tuple[Validity, ...] = ("valid", "mended", "repaired", "degraded", "failed", "waiting")

_Z = 1.959964


class Share(Frozen):
    """`count` of `total`, with its 95% Wilson interval. `rate`, `low` and `high` are from 0 to 1."""

    count: int
    total: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rate(self) -> float:
        return self.count / self.total if self.total else 0.0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def low(self) -> float:
        return self._bound(-1) if self.count else 0.0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def high(self) -> float:
        return self._bound(+1) if self.count < self.total else 1.0

    def _bound(self, side: int) -> float:
        spread = _Z * math.sqrt(self.count * (1 - self.rate) + _Z**2 / 4)
        return round((self.count + _Z**2 / 2 + side * spread) / (self.total + _Z**2), 6)


class RepairCause(Frozen):
    kind: Literal["field", "rule", "reply"]
    """`reply` is a fault of the whole reply, such as having no JSON."""
    step: str
    name: str
    """A path such as `lines[].price`, a rule's `check`, or "the whole reply"."""
    repairs: int
    example: str


class Miss(Frozen):
    field: str
    expected: Json
    actual: Json


class WrongRow(Frozen):
    """A row with a wrong field, or with no result."""

    row: int
    input: Json
    status: Status
    validity: Validity
    structured: Json
    misses: list[Miss]
    error: str | None
    """What the run waits for, its error, or its last warning."""
    rejected: str | None


class Trial(Frozen):
    """One model in one mode, over all the rows."""

    model: str
    mode: str | None
    """None where each step kept its own."""
    rows: int
    validity: dict[Validity, Share]
    """Has all of `VALIDITIES`, in order. The counts add up to `rows`."""
    fields: dict[str, Share]
    """The accuracy of each labelled field, over the rows that have that label."""
    all_fields: Share
    """The labelled rows with every field right."""
    usage: Usage
    seconds: float
    """For the whole trial, by the clock."""
    median_row_seconds: float
    repair_causes: list[RepairCause]
    """The most frequent first."""
    wrong_rows: list[WrongRow]

    @property
    def title(self) -> str:
        return f"{self.model} ({self.mode})" if self.mode else self.model


class BadRow(Frozen):
    """A row that could not be read, or whose input is not valid. It is in no trial."""

    row: int
    error: str


class Columns(Frozen):
    inputs: list[str]
    labels: list[str]
    ignored: list[str]


class Evaluation(Frozen):
    workflow: str
    data: str
    """The data file's path, as given."""
    columns: Columns
    bad_rows: list[BadRow]
    trials: list[Trial]
    warnings: list[str] = Field(default_factory=list)
    unmet: list[str] = Field(default_factory=list)
    """A sentence for each threshold that a trial missed."""
