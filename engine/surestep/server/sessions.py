"""A person's sign-in. Nothing is kept on the server, so it holds at every replica with the same token.

A browser sends a cookie to every port of a host, so a cookie alone would let in whoever listens on another.
It counts only with its proof, which the page keeps where no other origin can read it. Neither half says
anything of the token.
"""

import hashlib
import hmac
import secrets
import time
from dataclasses import dataclass

from fastapi import Request, Response
from starlette.requests import HTTPConnection

PROOF_HEADER = "Surestep-Session"
LIFETIME_SECONDS = 30 * 24 * 3600

_COOKIE_PREFIX = "surestep_session_"


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    token: str

    def is_token(self, given: str) -> bool:
        return _same(given.strip(), self.token)

    def admits(self, request: HTTPConnection) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return (self.is_token(token) and scheme.lower() == "bearer") or self.is_signed_in(request)

    def is_signed_in(self, request: HTTPConnection) -> bool:
        proof = request.headers.get(PROOF_HEADER, "")
        return any(
            _same(proof, self.proof_of(cookie)) and int(cookie.partition(".")[0]) > time.time()
            for name, cookie in request.cookies.items()
            if name.startswith(_COOKIE_PREFIX)
        )

    def proof_of(self, cookie: str) -> str:
        return hmac.new(self.token.encode(), f"session {cookie}".encode(), "sha256").hexdigest()


def new_cookie() -> str:
    return f"{int(time.time()) + LIFETIME_SECONDS}.{secrets.token_urlsafe(32)}"


def set_cookie(request: Request, response: Response, cookie: str | None) -> None:
    """None removes it. With no `Path`, it holds for the prefix as the browser sees it."""
    origin = request.headers.get("origin") or str(request.base_url)
    response.set_cookie(
        # Servers on two ports of one host must not replace each other's.
        _COOKIE_PREFIX + hashlib.sha256(origin.encode()).hexdigest()[:8],
        cookie or "",
        max_age=LIFETIME_SECONDS if cookie else 0,
        path=None,
        secure=origin.startswith("https:") or request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )


def _same(left: str, right: str) -> bool:
    """Comparing digests hides the length too."""
    one, other = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (left, right))
    return hmac.compare_digest(one, other)
