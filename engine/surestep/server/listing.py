"""The runs that a caller may see, by the page."""

from dataclasses import replace
from datetime import UTC, datetime

from pydantic import BaseModel, Field, field_validator

from surestep.hosts.listing import Order, Page, RunFilter, RunSummary
from surestep.hosts.protocol import QueueingHost
from surestep.interpreter.result import Frozen, Status, Waiting
from surestep.server.catalog import Catalog

MAX_PAGE = 500


class RunQuery(BaseModel):
    status: list[Status] = Field(default=[], description="Only runs in one of these.")
    workflow: str = Field(default="", max_length=500, description="Only runs of this workflow.")
    since: datetime | None = Field(default=None, description="Only runs that last changed then or later.")
    until: datetime | None = Field(default=None, description="Only runs that last changed before then.")
    id: str = Field(default="", max_length=200, description="Only runs whose id begins with this.")
    limit: int = Field(default=50, ge=1, le=MAX_PAGE, description="The most runs on a page.")
    after: str = Field(default="", description="The `next` of the page before.")

    @field_validator("since", "until")
    @classmethod
    def _in_utc(cls, moment: datetime | None) -> datetime | None:
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC)

    @field_validator("workflow", "id")
    @classmethod
    def _storable(cls, text: str) -> str:
        if "\0" in text:
            raise ValueError("it has a NUL character")
        return text


class ListedRun(Frozen):
    run_id: str
    workflow: str
    status: Status
    created: datetime
    updated: datetime
    deadline: datetime | None = Field(description="When its first wait times out.")
    waiting: list[Waiting]


class RunPage(Frozen):
    runs: list[ListedRun]
    next: str | None = Field(description="The `after` of the following page. Null on the last.")

    @classmethod
    def of(cls, page: Page) -> "RunPage":
        runs = [ListedRun.model_validate(run, from_attributes=True) for run in page.runs]
        return cls(runs=runs, next=page.next)


async def list_runs(host: QueueingHost, catalog: Catalog, query: RunQuery, order: Order = "newest") -> Page:
    which = RunFilter(statuses=query.status, updated_after=query.since, updated_before=query.until)
    if catalog.is_local:
        which = replace(
            which, workflows=_given(query.workflow), prefixes=_given(query.id), without_trials=not query.id
        )
        return await host.page(which, order, query.after or None, query.limit)
    prefixes = [
        max(served.prefix, query.id, key=len)
        for served in catalog
        if query.workflow in ("", served.name) and served.could_begin_an_id(query.id)
    ]
    if not prefixes:
        return Page([], None)
    page = await host.page(replace(which, prefixes=prefixes), order, query.after or None, query.limit)
    return Page([run for run in page.runs if _is_served(catalog, run)], page.next)


def _given(text: str) -> list[str]:
    return [text] if text else []


def _is_served(catalog: Catalog, run: RunSummary) -> bool:
    """`--run-id` can give any run an id that begins like a server's."""
    served = catalog.owner(run.run_id)
    return served is not None and served.name == run.workflow
