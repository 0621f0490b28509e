"""Runs by the page, from Temporal's visibility store. It lags a moment behind the runs themselves."""

import base64
import re
from datetime import datetime

from temporalio.client import Client, WorkflowExecution

from surestep.errors import UsageError
from surestep.hosts.listing import RunFilter
from surestep.hosts.temporal.state import ID_PREFIX, MEMO, WORKFLOW
from surestep.interpreter.result import Status

_FETCHED = 200
_MOST_FETCHES = 10
_CURSOR = re.compile(r"([0-9]{1,9})_((?:[\w-]{4})*(?:[\w-]{2}==|[\w-]{3}=)?)", re.ASCII)
_ABRUPT: dict[str, Status] = {
    "CANCELED": "cancelled",
    "FAILED": "failed",
    "TERMINATED": "failed",
    "TIMED_OUT": "failed",
}

Listed = tuple[list[WorkflowExecution], str | None]
"""The latest execution of each run on a page, and where the next page begins."""


async def newest(client: Client, which: RunFilter, after: str | None, limit: int) -> Listed:
    """In Temporal's own order, which has the unfinished first. A rare status may give a short page."""
    skip, token = _place(after)
    found: list[WorkflowExecution] = []
    for _ in range(_MOST_FETCHES):
        listing = client.list_workflows(_query(which), page_size=_FETCHED, next_page_token=token or None)
        await listing.fetch_next_page()
        for index, execution in list(enumerate(listing.current_page or ()))[skip:]:
            if await _fits(execution, which):
                if len(found) == limit:
                    return found, _cursor(index, token)
                found.append(execution)
        skip, token = 0, listing.next_page_token or b""
        if not token:
            return found, None
    return found, _cursor(0, token)


async def longest_waiting(client: Client, which: RunFilter, after: str | None, limit: int) -> Listed:
    """A run continues as new when it stops to wait, so its execution is as old as its wait."""
    waiting = [
        execution
        async for execution in client.list_workflows(f"{_query(which)} AND ExecutionStatus = 'Running'")
        if await status_of(execution) == "waiting" and await _fits(execution, which)
    ]
    waiting.sort(key=lambda execution: execution.start_time)
    skip, _ = _place(after)
    return waiting[skip : skip + limit], _cursor(skip + limit, b"") if waiting[skip + limit :] else None


async def status_of(execution: WorkflowExecution) -> Status:
    abrupt = execution.status and _ABRUPT.get(execution.status.name)
    return abrupt or (await execution.memo_value(MEMO))["status"]


def changed(execution: WorkflowExecution) -> datetime:
    return execution.close_time or execution.start_time


def _query(which: RunFilter) -> str:
    """Prefixes are a server's own, so they need no quoting."""
    ids = " OR ".join(f"WorkflowId STARTS_WITH '{ID_PREFIX}{prefix}'" for prefix in which.prefixes or [""])
    return f"WorkflowType = '{WORKFLOW}' AND ExecutionStatus != 'ContinuedAsNew' AND ({ids})"


async def _fits(execution: WorkflowExecution, which: RunFilter) -> bool:
    return (
        (not which.statuses or await status_of(execution) in which.statuses)
        and (which.updated_after is None or changed(execution) >= which.updated_after)
        and (which.updated_before is None or changed(execution) < which.updated_before)
    )


def _cursor(skip: int, token: bytes) -> str:
    return f"{skip}_{base64.urlsafe_b64encode(token).decode()}"


def _place(cursor: str | None) -> tuple[int, bytes]:
    parts = _CURSOR.fullmatch(cursor or "0_")
    if parts is None:
        raise UsageError("`after` is not the place of a page of runs.")
    return int(parts[1]), base64.urlsafe_b64decode(parts[2])
