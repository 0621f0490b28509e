"""Saved runs by the page, with no program read and no result but a waiting run's."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from surestep.errors import UsageError
from surestep.hosts.listing import TRIAL_PREFIX, Order, Page, RunFilter, RunSummary
from surestep.hosts.sql.database import marks
from surestep.interpreter.result import Frozen, Waiting


class _Waits(Frozen):
    waiting: list[Waiting]


def page_query(
    which: RunFilter, order: Order, after: str | None, limit: int | None, version: int
) -> tuple[str, list[object]]:
    """It gives one row too many where there is a following page."""
    asked = "asked" if version >= 2 else "CASE status WHEN 'waiting' THEN updated END"
    conditions, values = ["1 = 1"], list[object]()

    def require(condition: str, *given: object) -> None:
        conditions.append(f"({condition})")
        values.extend(given)

    for column, allowed in (("status", which.statuses), ("workflow", which.workflows)):
        if allowed:
            require(f"{column} IN ({marks(allowed)})", *allowed)
    if which.prefixes:
        beginnings = " OR ".join(f"substr(id, 1, {len(prefix)}) = ?" for prefix in which.prefixes)
        require(beginnings, *which.prefixes)
    if which.without_trials:
        require(f"substr(id, 1, {len(TRIAL_PREFIX)}) <> ?", TRIAL_PREFIX)
    if which.updated_after:
        require("updated >= ?", which.updated_after.timestamp())
    if which.updated_before:
        require("updated < ?", which.updated_before.timestamp())
    if order == "longest_waiting":
        require(f"{asked} IS NOT NULL")
        if after is not None:
            require(f"({asked}, number) > (?, ?)", *_place(after))
    elif after is not None:
        require("number < ?", _place(after)[1])
    by = {"newest": "number DESC", "longest_waiting": f"{asked}, number"}[order]
    bound = "" if limit is None else f"LIMIT {limit + 1:d}"
    # The inner query reads an index alone, whatever it filters by.
    return (
        f"SELECT number, id, workflow, status, created, updated, deadline, {asked}, "
        "CASE status WHEN 'waiting' THEN result END FROM runs WHERE number IN "
        f"(SELECT number FROM runs WHERE {' AND '.join(conditions)} ORDER BY {by} {bound}) ORDER BY {by}"
    ), values


def page_of(rows: list[Any], limit: int | None, unattended: Collection[str]) -> Page:
    shown = rows[:limit]
    runs = [
        RunSummary(
            run_id,
            workflow,
            status,
            _moment(created),
            _moment(updated),
            deadline and _moment(deadline),
            asked and _moment(asked),
            _Waits.model_validate_json(result).waiting if result else [],
            run_id in unattended,
        )
        for _, run_id, workflow, status, created, updated, deadline, asked, result in shown
    ]
    return Page(runs, f"{shown[-1][7] or 0!r}_{shown[-1][0]}" if shown and rows != shown else None)


def _place(cursor: str) -> tuple[float, int]:
    asked, _, number = cursor.partition("_")
    if not (asked.replace(".", "", 1).isdecimal() and number.isdecimal() and len(number) < 19):
        raise UsageError(f"{cursor[:60]!r} is not the place of a page of runs.")
    return float(asked), int(number)


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
