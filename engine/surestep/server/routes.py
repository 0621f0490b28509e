"""The routes. `openapi.py` describes them."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from surestep.hosts.answers import Reply
from surestep.hosts.options import Reuse
from surestep.hosts.protocol import QueueingHost
from surestep.interpreter.result import Result
from surestep.server.bodies import check_members, read_json
from surestep.server.catalog import Catalog
from surestep.server.event_log import FINAL_ID
from surestep.server.identity import Identity
from surestep.server.listing import RunPage, RunQuery, list_runs
from surestep.server.runs import Runs
from surestep.server.tracked import Tracked

MAX_KEY_LENGTH = 255

_UNBUFFERED = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


def build_router(
    host: QueueingHost, catalog: Catalog, runs: Runs, identity: Identity, max_body: int
) -> APIRouter:
    router = APIRouter()

    async def report(request: Request, run: Tracked, wait: bool) -> Response:
        result = await runs.result(run, wait)
        location = f"{quote(request.scope.get('root_path', '').rstrip('/'))}/runs/{run.id}"
        return _shown(run, result, 202 if result.status == "running" else 200, {"Location": location})

    @router.get("/health")
    async def health() -> Response:
        await runs.require_health()
        return JSONResponse({"status": "ok"})

    @router.get("/workflows")
    async def list_workflows() -> Response:
        await catalog.refresh()
        listing = [
            {
                "name": served.name,
                "description": served.program.flow.description,
                "input": (schema := served.program.flow.input) and schema.document,
                "output": (schema := served.output) and schema.document,
                "profiles": served.profiles,
            }
            for served in catalog
        ]
        return JSONResponse(listing)

    @router.post("/workflows/{name:path}/runs")
    async def start(
        request: Request,
        name: str,
        wait: bool = True,
        profile: str | None = None,
        key: Annotated[
            str | None, Header(alias="Idempotency-Key", min_length=1, max_length=MAX_KEY_LENGTH)
        ] = None,
    ) -> Response:
        await catalog.refresh()
        served = catalog.named(name)
        run = await runs.start(served, await read_json(request, max_body), key, profile)
        return await report(request, run, wait)

    @router.get("/runs")
    async def page(query: Annotated[RunQuery, Query()]) -> Response:
        listed = RunPage.of(await list_runs(host, catalog, query))
        return Response(listed.model_dump_json(), media_type="application/json")

    @router.get("/runs/{run_id}")
    async def read(run_id: str, wait: bool = False) -> Response:
        run = await runs.find(run_id)
        return _shown(run, await runs.result(run, wait))

    @router.get("/runs/{run_id}/events")
    async def events(run_id: str, last_event_id: Annotated[str | None, Header()] = None) -> Response:
        run = await runs.find(run_id)
        await run.look(now=True)
        if last_event_id == FINAL_ID and run.event_log.is_over:
            # This is what stops a browser from connecting again and again.
            return Response(status_code=204)
        return StreamingResponse(runs.follow(run, last_event_id), 200, _UNBUFFERED, "text/event-stream")

    @router.post("/runs/{run_id}/answer")
    async def answer(request: Request, run_id: str, wait: bool = True) -> Response:
        run = await runs.find(run_id)
        body = await read_json(request, max_body)
        check_members(body, ("answer",), ("wait_id", "by"))
        by = identity.of(request, body.get("by"))
        await runs.reply(run, Reply(body["answer"], wait=body.get("wait_id"), by=by))
        return await report(request, run, wait)

    @router.post("/runs/{run_id}/decline")
    async def decline(request: Request, run_id: str, wait: bool = True) -> Response:
        run = await runs.find(run_id)
        body = await read_json(request, max_body, optional=True)
        check_members(body, (), ("wait_id", "by"))
        by = identity.of(request, body.get("by"))
        await runs.reply(run, Reply(decline=True, wait=body.get("wait_id"), by=by))
        return await report(request, run, wait)

    @router.post("/runs/{run_id}/resume")
    async def resume(request: Request, run_id: str, wait: bool = True) -> Response:
        run = await runs.find(run_id)
        await runs.resume(run)
        return await report(request, run, wait)

    @router.post("/runs/{run_id}/rerun")
    async def rerun(request: Request, run_id: str, wait: bool = True) -> Response:
        earlier = await runs.find(run_id)
        body = await read_json(request, max_body, optional=True)
        check_members(body, (), ("from_step", "profile"), ("fresh", "repeat_tools"))
        reuse = Reuse((), body.get("from_step"), body.get("fresh", False))
        run = await runs.rerun(earlier, reuse, body.get("profile"), body.get("repeat_tools", False))
        return await report(request, run, wait)

    @router.post("/runs/{run_id}/cancel")
    async def cancel(run_id: str) -> Response:
        run = await runs.find(run_id)
        return _shown(run, await runs.cancel(run))

    return router


def _shown(
    run: Tracked, result: Result, status: int = 200, headers: dict[str, str] | None = None
) -> Response:
    return Response(run.served.public(result).model_dump_json(), status, headers, "application/json")
