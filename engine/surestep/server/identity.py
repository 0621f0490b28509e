"""Who gives an answer: whom a proxy vouches for or, without one, whom the caller names."""

import re
from dataclasses import dataclass

from fastapi import Request

from surestep.errors import UsageError
from surestep.hosts.answers import fault_in_name
from surestep.problems import Problem
from surestep.server.refusals import Refusal


@dataclass(frozen=True, slots=True)
class Identity:
    header: str | None
    """The one in which a proxy names its user."""

    def __post_init__(self) -> None:
        if self.header is not None and not re.fullmatch(r"[\w-]+", self.header, re.ASCII):
            raise UsageError(f"{self.header!r} is not the name of a header, such as X-Forwarded-User.")
        if (self.header or "").lower() in ("authorization", "cookie"):
            raise UsageError(f"`{self.header}` holds a secret, which would be saved with each answer.")

    def of(self, request: Request, claimed: str | None = None) -> str | None:
        name = claimed
        if self.header is not None:
            given = request.headers.getlist(self.header) or [""]
            if len(given) > 1:
                raise Refusal(403, f"The header `{self.header}` came twice. The proxy must replace it.")
            name = given[0].encode("latin-1").decode(errors="replace")
        if name and (fault := fault_in_name(name)):
            raise Refusal.invalid("The request", [Problem(self.header or "by", fault)])
        return name or None
