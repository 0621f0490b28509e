"""How the server says no: one body for every status."""

import json
import logging
from collections.abc import Mapping, Sequence

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from surestep.errors import InputError, RunConflictError, UnknownRunError, UsageError
from surestep.problems import Problem

log = logging.getLogger("surestep.server")

RETRY_SOON = {"Retry-After": "1"}


class Refusal(Exception):
    def __init__(
        self,
        status: int,
        message: str,
        problems: Sequence[Problem] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.problems = problems
        self.headers = headers

    @classmethod
    def invalid(cls, what: str, problems: Sequence[Problem]) -> "Refusal":
        return cls(422, f"{what} is not valid.", problems)

    def response(self) -> Response:
        problems = [{"path": problem.path, "message": problem.message} for problem in self.problems]
        # ASCII, because a message may quote half of a surrogate pair.
        body = json.dumps({"error": str(self), "problems": problems})
        return Response(body, self.status, self.headers, "application/json")


async def refuse(request: Request, error: Exception) -> Response:
    return _as_refusal(error).response()


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case HTTPException():
            message = f"{error.detail}. /openapi.json describes the routes."
            return Refusal(error.status_code, message, headers=error.headers)
        case RequestValidationError():
            return Refusal.invalid(
                "The request", [Problem(str(e["loc"][:2][-1]), e["msg"]) for e in error.errors()]
            )
        case InputError():
            return Refusal.invalid("The input", error.problems)
        case UnknownRunError():
            # The host's own message names its file, and other runs.
            return Refusal(404, "There is no such run.")
        case RunConflictError():
            return Refusal(409, str(error))
        case UsageError():
            return Refusal(422, str(error))
    log.error("%s", error)
    return Refusal(503, "The server cannot keep or read runs now. Its log says why.", headers=RETRY_SOON)
