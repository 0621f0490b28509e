"""What an evaluation found. `eval --json` prints it as it is, so the names are a format."""

import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from pydantic import Field, computed_field

from surestep.hosts.savings import Savings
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

    def __str__(self) -> str:
        interval = f"[{self.low * 100:.1f}, {self.high * 100:.1f}]"
        return f"{self.rate:.1%} {interval} ({self.count:,} of {self.total:,})"

    def _bound(self, side: int) -> float:
        spread = _Z * math.sqrt(self.count * (1 - self.rate) + _Z**2 / 4)
        return round((self.count + _Z**2 / 2 + side * spread) / (self.total + _Z**2), 6)


class Level(Frozen):
    """The rows whose confidence is `level` or more."""

    level: float
    kept: Share
    accuracy: Share


class Sure(Frozen):
    """The lowest confidence of a step at which its own output is right often enough."""

    step: str
    target: float
    verdict: Literal["reached", "missed", "no_level", "too_few"]
    """`missed`: the level reached the target on the rows that picked it, and not on the others."""
    level: float | None = None
    picked: Level | None = None
    """On the rows that picked the level. With `no_level`, the most accurate one there."""
    checked: Level | None = None
    """On the other rows."""
    picking_rows: int
    checking_rows: int
    rows_needed: int
    """The fewest that a level must keep of the rows that pick it."""
    left_out: int
    """Rows that have no label or no verdict, or that never came to the step."""
    curve: list[Level] = Field(repr=False)
    """Over both parts, from the highest confidence down."""

    @property
    def written_level(self) -> str:
        """With a point and no exponent, so that a var with this default is a number."""
        return f"{Decimal(repr(self.level)):f}"

    @property
    def summary(self) -> list[str]:
        lines = [*self._finding()]
        if self.curve:
            lines.append(f"With all rows kept, the step's own output has {self.curve[-1].accuracy} right.")
        if len(self.curve) == 1:
            lines.append(f"Every row has a confidence of {self.curve[0].level:g}, so it tells none apart.")
        if self.left_out:
            lines.append(
                f"Left out: {self.left_out:,} with no label or verdict, or not run by `{self.step}`."
            )
        return lines

    def _finding(self) -> Iterator[str]:
        target, picked, checked = f"{self.target * 100:g}%", self.picked, self.checked
        needed = self.rows_needed
        if picked is None:
            yield f"There are too few rows to tell: {self.picking_rows + self.checking_rows:,}."
            yield f"{target} takes {4 * needed} rows or more, and a level that keeps {2 * needed} of them."
            return
        if checked is None:
            yield f"No level reaches {target} on {needed} or more of the rows that pick one."
            yield f"The best has {picked.accuracy} right, and keeps {picked.kept.rate:.1%} of the rows."
            return
        yield f"Level: {self.written_level}, picked on {self.picking_rows:,} of the rows."
        yield f"Of the other rows, it keeps {checked.kept}."
        if checked.kept.count:
            yield f"Right among those: {checked.accuracy}."
        if self.verdict == "too_few":
            yield f"Those are too few to tell whether it reaches {target}."
        elif self.verdict == "missed":
            chance = "That may be chance" if checked.accuracy.high >= self.target else "That is beyond chance"
            yield f"It falls short of {target} there. {chance}: label more rows, or ask for more."
        elif checked.accuracy.low < self.target:
            yield f"It reaches {target} there, but they are too few to rule out {checked.accuracy.low:.1%}."
        yield f"The rows with `confidence < {self.written_level}` are the doubtful ones."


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
    reason: str | None = None
    """A judge's."""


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


class Unjudged(Frozen):
    """A field whose judge gave no verdict. It is neither right nor wrong."""

    row: int
    field: str
    error: str


class ItemCount(Frozen):
    item: Json
    count: int


class SetScore(Frozen):
    """Over the items of all rows together. `macro_f1` is the mean of each distinct item's own F1."""

    precision: float
    recall: float
    f1: float
    macro_f1: float
    missed: list[ItemCount]
    extra: list[ItemCount]


class NearestRow(Frozen):
    """What a field would score if a step gave the labels of its nearest shot, and asked no model."""

    step: str
    field: str
    accuracy: Share
    f1: float | None = None
    """For a field that is scored as a set."""


class Confusion(Frozen):
    expected: Json
    actual: Json
    count: int


class RowMarks(Frozen):
    """What a later evaluation needs to find this row again. `input` and `labels` hold digests."""

    row: int
    input: dict[str, str]
    labels: dict[str, str]
    right: dict[str, bool]


class Change(Frozen):
    """Of the `rows` that both evaluations scored. `p_value` is that of McNemar's exact test."""

    rows: int
    fixed: int
    broken: int
    p_value: float
    verdict: Literal["gain", "loss", "chance"]

    @property
    def summary(self) -> str:
        counts = f"{self.fixed:,} fixed and {self.broken:,} broken of {self.rows:,}"
        if not self.fixed and not self.broken:
            return f"{counts}: no change"
        meaning = "may be chance" if self.verdict == "chance" else f"a real {self.verdict}"
        p_value = "p < 0.0001" if self.p_value < 0.0001 else f"p = {self.p_value:.3g}"
        return f"{counts}: {meaning} ({p_value})"


class ChangedRow(Frozen):
    row: int
    was: int
    """Its number in the baseline."""
    input: Json
    fixed: list[str]
    broken: list[str]


class Comparison(Frozen):
    baseline: str
    """The title of the earlier trial."""
    added: int
    removed: int
    not_compared: int
    """The rows in both that have no label, another label or no verdict."""
    all_fields: Change
    fields: dict[str, Change]
    rows: list[ChangedRow]

    @property
    def changes(self) -> list[tuple[str, Change]]:
        """The whole row's only where it is more than one field's."""
        return [*self.fields.items(), *[("All fields", self.all_fields)] * (len(self.fields) != 1)]

    @property
    def left_out(self) -> str | None:
        counts = {
            "only in the data": self.added,
            "only in the baseline": self.removed,
            "with a changed label or no score": self.not_compared,
        }
        parts = [f"{count:,} {what}" for what, count in counts.items() if count]
        return f"Rows not compared: {', '.join(parts)}." if parts else None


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
    sets: dict[str, SetScore] = Field(default_factory=dict)
    confusions: dict[str, list[Confusion]] = Field(default_factory=dict)
    """For each enum field that has any, the most frequent first."""
    nearest_row: list[NearestRow] = Field(default_factory=list)
    judge_usage: Usage | None = None
    """None without a judge. It is no part of `usage`."""
    savings: Savings = Field(default_factory=Savings)
    """What the reused calls had cost. `usage` leaves them out."""
    judge_savings: Savings = Field(default_factory=Savings)
    held_back: int = 0
    """Runs that stopped before a tool that an earlier evaluation had run."""
    unjudged: list[Unjudged] = Field(default_factory=list)
    comparison: Comparison | None = None
    sure: Sure | None = None
    marks: list[RowMarks] = Field(default_factory=list, repr=False)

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
    scorers: dict[str, str] = Field(default_factory=dict)
    """How each field was compared."""
    trials: list[Trial]
    warnings: list[str] = Field(default_factory=list)
    unmet: list[str] = Field(default_factory=list)
    """A sentence for each threshold that a trial missed, and for each real loss."""

    @property
    def passed(self) -> bool:
        return not self.unmet
