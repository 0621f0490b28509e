"""`/session`: a person gives the token once, and gets a cookie and its proof in return."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from surestep.server.bodies import check_members, read_json
from surestep.server.refusals import Refusal
from surestep.server.sessions import Credentials, new_cookie, set_cookie

SESSION_PATH = "/session"

_MAX_BODY = 10_000


def session_router(credentials: Credentials) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post(SESSION_PATH)
    async def sign_in(request: Request) -> Response:
        body = await read_json(request, _MAX_BODY)
        check_members(body, (), ("token",))
        if not credentials.is_token(body.get("token") or ""):
            raise Refusal(401, "That is not this server's token.", headers={"WWW-Authenticate": "Bearer"})
        cookie = new_cookie()
        response = JSONResponse({"proof": credentials.proof_of(cookie)})
        set_cookie(request, response, cookie)
        return response

    @router.delete(SESSION_PATH)
    async def sign_out(request: Request) -> Response:
        response = Response(status_code=204)
        set_cookie(request, response, None)
        return response

    return router
