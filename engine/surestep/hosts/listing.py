"""What a host is asked for, and gives, when it lists runs by the page."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from surestep.interpreter.result import Status, Waiting

Order = Literal["newest", "longest_waiting"]
"""By when they began, or only runs that wait, by their oldest open question."""

TRIAL_PREFIX = "surestep-eval-"
"""How the id of a run of `eval` or `tune` begins."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RunFilter:
    """What is empty leaves nothing out."""

    statuses: Collection[Status] = ()
    workflows: Collection[str] = ()
    prefixes: Collection[str] = ()
    """An id must begin with one of them."""
    without_trials: bool = False
    updated_after: datetime | None = None
    updated_before: datetime | None = None


@dataclass(frozen=True, slots=True)
class RunSummary:
    run_id: str
    workflow: str
    status: Status
    created: datetime
    updated: datetime
    deadline: datetime | None
    """When its first wait times out."""
    asked: datetime | None
    """When its oldest open question was asked."""
    waiting: list[Waiting]
    is_unattended: bool
    """It is `running`, but nobody works on it: its process died, or it is in a server's queue."""


@dataclass(frozen=True, slots=True)
class Page:
    runs: list[RunSummary]
    next: str | None
    """The `after` of the following page, if there is one."""
