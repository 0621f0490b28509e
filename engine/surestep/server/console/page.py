"""The page and its files. They are the same for everybody, so they need no token."""

import hashlib
from functools import cache
from pathlib import Path
from string import Template

from fastapi import APIRouter, Request, Response

from surestep.report.html import ASSETS, RUN_STYLES, csp_hash
from surestep.server.refusals import Refusal

ASSETS_PATH = "/console/assets/"

_OWN = Path(__file__).with_name("assets")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_STYLES = (*RUN_STYLES, "shell/shell.css", "form/form.css", "screens/screens.css")
# Every address in the page is relative. Only the browser knows of a prefix that a proxy strips.
_BOOT = (
    'if (location.pathname.endsWith("/")) import("./console/assets/main.js");'
    'else location.replace(location.origin + location.pathname + "/" + location.search + location.hash);'
)
_POLICY = (
    f"default-src 'none'; script-src 'self' '{csp_hash(_BOOT)}'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def page_router() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.api_route("/", methods=["GET", "HEAD"])
    async def page() -> Response:
        return Response(_page(), headers={"Content-Security-Policy": _POLICY}, media_type="text/html")

    @router.get(ASSETS_PATH + "{name:path}")
    async def asset(request: Request, name: str) -> Response:
        if (path := _assets().get(name)) is None:
            raise Refusal(404, "There is no such file.")
        content = path.read_bytes()
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"', "Cache-Control": "no-cache"}
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(content, headers=headers, media_type=_MEDIA_TYPES[path.suffix])

    return router


@cache
def _page() -> str:
    styles = "\n".join(f'<link rel="stylesheet" href=".{ASSETS_PATH}{name}">' for name in _STYLES)
    return Template((_OWN / "index.html").read_text(encoding="utf-8")).substitute(styles=styles, boot=_BOOT)


@cache
def _assets() -> dict[str, Path]:
    """The viewer's folder and the console's, as one."""
    return {
        path.relative_to(folder).as_posix(): path
        for folder in (ASSETS, _OWN)
        for path in folder.rglob("*")
        if path.suffix in _MEDIA_TYPES
    }
