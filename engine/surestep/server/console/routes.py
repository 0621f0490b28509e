"""What the page reads. These routes are its own, and may change with it. It acts through the API's."""

import json
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from surestep.server.console.page import ASSETS_PATH
from surestep.server.console.signing_in import SESSION_PATH
from surestep.server.console.views import Views
from surestep.server.identity import Identity
from surestep.server.listing import RunQuery
from surestep.values import Json


def is_public(path: str) -> bool:
    return path in ("/", SESSION_PATH) or path.startswith(ASSETS_PATH)


def data_router(views: Views, identity: Identity, about: Json) -> APIRouter:
    """A route with `known` gives a 204 while that version is the latest."""
    router = APIRouter(prefix="/console", include_in_schema=False)

    @router.get("/about")
    async def read_about(request: Request) -> Response:
        return _shown({**about, "namesUsers": identity.header is not None, "user": identity.of(request)})

    @router.get("/workflows")
    async def workflows() -> Response:
        return _shown(await views.workflows())

    @router.get("/inbox")
    async def inbox(query: Annotated[RunQuery, Query()]) -> Response:
        return _shown(await views.inbox(query))

    @router.get("/runs")
    async def listing(query: Annotated[RunQuery, Query()]) -> Response:
        return _shown(await views.listing(query))

    @router.get("/run")
    async def run(id: str, known: str = "") -> Response:
        return _shown(await views.run(id, known))

    @router.get("/wait")
    async def wait(run: str, id: str, known: str = "") -> Response:
        return _shown(await views.wait(run, id, known))

    @router.get("/comparison")
    async def comparison(left: str, right: str, known: str = "") -> Response:
        return _shown(await views.comparison(left, right, known))

    return router


def _shown(data: Json) -> Response:
    # ASCII, because a text may have half of a surrogate pair.
    return (
        Response(status_code=204)
        if data is None
        else Response(json.dumps(data), media_type="application/json")
    )
