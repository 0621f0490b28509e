"""The ASGI app, to be served alone or mounted in another."""

import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cache, partial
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
from surestep.server.browsers import BrowserRules
from surestep.server.catalog import Catalog, served_workflows
from surestep.server.console.page import page_router
from surestep.server.console.routes import data_router, is_public
from surestep.server.console.signing_in import session_router
from surestep.server.console.views import Views
from surestep.server.guard import Guard, route_path, token_from
from surestep.server.identity import Identity
from surestep.server.jobs import Jobs
from surestep.server.openapi import openapi_document
from surestep.server.refusals import Refusal, refuse
from surestep.server.routes import build_router
from surestep.server.runs import Runs
from surestep.server.sessions import Credentials
from surestep.server.workspace import AttendedHost, Workspace
from surestep.spec.compiled import Program
from surestep.spec.discovery import find_workflows

MAX_BODY = 10_000_000
_LOCAL_CONCURRENCY, _LOCAL_QUEUE = 20, 1_000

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
    user_header: str | None = None,
    reveal: bool = False,
    concurrency: int = 100,
    queue: int = 1_000,
    max_body: int = MAX_BODY,
) -> FastAPI:
    """Serves loaded workflows, files or folders, and keeps their runs in `store` or on `temporal`.

    `on_response` and `output_models` are by a workflow's name, and then by a step's. A caller needs `token`
    (by default, SURESTEP_TOKEN), or must be local if there is none. `guard=False` lets everybody in, for an
    app that is mounted behind checks of its own. `user_header` is where a proxy names who answers.
    `reveal` lets the console show what the API hides: prompts, vars and the text of exceptions.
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
    catalog = Catalog(served_workflows(programs, options, on_response or {}, output_models or {}))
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
    return _assemble(host, catalog, jobs, token, guard, Identity(user_header), reveal, max_body)


def create_local_app(
    paths: Sequence[str | PathLike[str]], store: Store, options: Options, profile: str | None, vars: Overrides
) -> FastAPI:
    """For `ui`: every run in the store, and the workflows in `paths` as they are at each moment."""
    host = AttendedHost(store)
    workspace = Workspace(paths, host, replace(options, stream_all_text=True), profile, vars)
    if all(file.served for file in workspace.files):
        require_known([served.program for served in workspace], profile, vars)
    jobs = Jobs(host, workspace, _LOCAL_CONCURRENCY, _LOCAL_QUEUE, _LOCAL_CONCURRENCY)
    return _assemble(host, workspace, jobs, token_from(None), True, Identity(None), True, MAX_BODY)


def _assemble(
    host: QueueingHost,
    catalog: Catalog,
    jobs: Jobs,
    token: str | None,
    guard: bool,
    identity: Identity,
    reveal: bool,
    max_body: int,
) -> FastAPI:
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
    runs, credentials = Runs(host, catalog, jobs), Credentials(token) if token else None
    about = {"isLocal": catalog.is_local, "reveals": reveal, "canRerun": isinstance(host, StoreHost)}
    app.include_router(build_router(host, catalog, runs, identity, max_body))
    app.include_router(page_router())
    app.include_router(data_router(Views(host, catalog, runs, reveal), identity, about))
    if credentials:
        app.include_router(session_router(credentials))
    guard_status = (401 if token else 403) if guard else None
    document = partial(openapi_document, catalog, guard_status)
    app.openapi = document if catalog.is_local else cache(document)  # type: ignore[method-assign]
    for kind in (Refusal, SurestepError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    if guard:
        app.add_middleware(Guard, credentials=credentials, is_public=is_public)
    app.add_middleware(BrowserRules)
    app.add_middleware(_Waker, jobs=jobs)
    return app


class _Waker:
    """A mounted app hears of no start-up, so its first request stands in for that."""

    def __init__(self, app: ASGIApp, jobs: Jobs) -> None:
        self._app = app
        self._jobs = jobs

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._jobs.wake()
        if scope["type"] == "http" and not route_path(scope):
            # The prefix alone, with no slash, is the page too.
            scope = {**scope, "path": f"{scope['path']}/"}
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
