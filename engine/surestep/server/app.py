"""The ASGI app, to be served alone or mounted in another."""

import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import cache
from os import PathLike
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from surestep.adapters.descriptors import runs_that_fit
from surestep.api.loading import load
from surestep.api.options import StoreLike
from surestep.api.variants import Overrides, require_known, with_own_settings
from surestep.api.workflow import Workflow
from surestep.errors import SurestepError, UsageError
from surestep.events import Event
from surestep.hosts.options import Options
from surestep.hosts.protocol import QueueingHost
from surestep.hosts.sql import Store
from surestep.hosts.sql.host import StoreHost
from surestep.interpreter.transitions import Hook
from surestep.model import Model
from surestep.server.catalog import Catalog
from surestep.server.guard import Guard, token_from
from surestep.server.jobs import Jobs
from surestep.server.openapi import openapi_document
from surestep.server.refusals import Refusal, refuse
from surestep.server.routes import build_router
from surestep.server.runs import Runs
from surestep.spec.compiled import Program
from surestep.spec.discovery import find_workflows

Source = Workflow | str | PathLike[str]


def create_app(
    workflows: Source | Iterable[Source],
    *,
    store: StoreLike | None = None,
    temporal: str | None = None,
    model: str | Model | None = None,
    api_base: str | None = None,
    api_key: str | None = None,
    limits: Mapping[str, float] | None = None,
    profile: str | None = None,
    vars: Overrides | None = None,
    tools: Mapping[str, Callable[..., Any]] | None = None,
    on_response: Mapping[str, Mapping[str, Hook]] | None = None,
    output_models: Mapping[str, Mapping[str, type[BaseModel]]] | None = None,
    on_event: Callable[[Event], object] | None = None,
    token: str | None = None,
    guard: bool = True,
    concurrency: int = 100,
    queue: int = 1_000,
    max_body: int = 10_000_000,
) -> FastAPI:
    """Serves loaded workflows, files or folders, and keeps their runs in `store` or on `temporal`.

    `on_response` and `output_models` are by a workflow's name, and then by a step's. A caller needs `token`
    (by default, SURESTEP_TOKEN), or must be local if there is none. `guard=False` lets everybody in, for an
    app that is mounted behind checks of its own.
    """
    if (store is None) == (temporal is None):
        raise UsageError("Give either `store` or `temporal`, to keep the runs in.")
    if concurrency < 1 or queue < 0 or max_body < 1:
        raise UsageError("`concurrency` and `max_body` must be at least 1, and `queue` at least 0.")
    if token is not None and not guard:
        raise UsageError("With `guard=False` no token is checked. Leave out one of the two.")
    options = Options(
        model=model,
        api_base=api_base,
        api_key=api_key,
        tools=tools or {},
        limits=limits or {},
        on_event=on_event,
        stream_all_text=True,
    )
    programs = _programs(workflows)
    require_known(programs, profile, vars)
    programs = [with_own_settings(program, profile, vars) for program in programs]
    catalog = Catalog(programs, options, on_response or {}, output_models or {})
    token = token_from(token) if guard else None
    if temporal is not None:
        host = _on_temporal(temporal, catalog)
        # Workers set the pace there: this process only follows the runs.
        concurrency, queue = concurrency + queue, 0
    elif store is not None:
        host = _in_store(store)
    # Half of the open files that there is room for are left to callers' connections.
    fitting = max(min(runs_that_fit(served.program) for served in catalog) // 2, 1)
    jobs = Jobs(host, catalog, concurrency, queue, concurrency if temporal else fitting)

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        jobs.stopping = False
        jobs.wake()
        try:
            yield
        finally:
            await jobs.stop()

    app = FastAPI(lifespan=lifespan, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.jobs = jobs
    app.include_router(build_router(catalog, Runs(host, jobs), max_body))
    guard_status = (401 if token else 403) if guard else None
    app.openapi = cache(lambda: openapi_document(catalog, guard_status))  # type: ignore[method-assign]
    for kind in (Refusal, SurestepError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    if guard:
        app.add_middleware(Guard, token=token)
    app.add_middleware(_Waker, jobs=jobs)
    return app


class _Waker:
    """A mounted app hears of no start-up, so its first request stands in for that."""

    def __init__(self, app: ASGIApp, jobs: Jobs) -> None:
        self._app = app
        self._jobs = jobs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._jobs.wake()
        await self._app(scope, receive, send)


def _programs(workflows: Source | Iterable[Source]) -> list[Program]:
    sources = [workflows] if isinstance(workflows, Workflow | str | PathLike) else list(workflows)
    paths = [source for source in sources if not isinstance(source, Workflow)]
    found = [load(path) for path in find_workflows(paths)] if paths else []
    return [workflow.program for workflow in (*sources, *found) if isinstance(workflow, Workflow)]


def _on_temporal(address: str, catalog: Catalog) -> QueueingHost:
    from surestep.hosts.temporal.host import TemporalHost, check_sendable

    for served in catalog:
        check_sendable(served.options)
    return TemporalHost(address)


def _in_store(store: StoreLike) -> QueueingHost:
    if isinstance(store, Store):
        return StoreHost(store, queued=True)
    host = StoreHost(opened := Store(store), queued=True)
    weakref.finalize(host, opened.close)
    return host
