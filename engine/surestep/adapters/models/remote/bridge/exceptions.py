"""Finds what really happened beneath one of LiteLLM's exceptions."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import httpx

from surestep.adapters.models.remote import failures
from surestep.adapters.models.remote.credentials import NO_KEY, missing_key
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.failures import Rejected
from surestep.errors import ModelError
from surestep.values import Json

_NO_CREDENTIALS = re.compile(
    r"(missing|locate) credentials|credentials were not found|missing \w* ?api[ _]key", re.IGNORECASE
)
_MESSAGE = re.compile(r"""["'](?:message|error)["']: ?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_LIBRARY_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w*(?:Error|Exception)\w*(?::| -)? *)+")


def translate(
    litellm: Any, error: Exception, endpoint: Endpoint, arguments: Mapping[str, Json]
) -> ModelError | Rejected:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, Rejected | ModelError):
            return cause
    if _has(causes, httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ConnectionRefusedError):
        return failures.unreachable(endpoint)
    if _has(causes, litellm.Timeout, httpx.TimeoutException, TimeoutError):
        return failures.timed_out(endpoint)
    said = _provider_message(error)
    # The request was never sent, or the error came inside a stream.
    if isinstance(error, litellm.AuthenticationError) or _NO_CREDENTIALS.search(str(error)):
        if arguments["api_key"] == NO_KEY:
            return ModelError(missing_key(endpoint), "auth")
        return ModelError(
            f"Could not sign in for {endpoint.id}: {failures.printable(said, endpoint, arguments)}", "auth"
        )
    for cause in causes:
        if type(cause).__module__.startswith("openai") and (body := getattr(cause, "body", None)):
            return Rejected(None, json.dumps({"error": body}, default=str))
    if isinstance(error, litellm.ContentPolicyViolationError):
        return Rejected(400, json.dumps({"message": said, "code": "content_filter"}))
    if isinstance(error, litellm.RateLimitError):
        return Rejected(429, said)
    if isinstance(error, litellm.BadRequestError) and not _has(
        causes, json.JSONDecodeError, UnicodeError, KeyError
    ):
        return Rejected(400, said)
    if any(getattr(cause, "status_code", None) == 424 for cause in causes):
        return Rejected(424, said)
    if _has(causes, httpx.TransportError, ConnectionError):
        return failures.disconnected(endpoint)
    return failures.unreadable(endpoint, failures.printable(said, endpoint, arguments))


def _provider_message(error: Exception) -> str:
    text = re.split(
        r"Traceback \(most recent|Original exception:|To drop these|Handle with `|File an issue",
        str(error)[:20_000],
    )[0]
    if quoted := _MESSAGE.search(text):
        text = quoted[1][1:-1]
        with suppress(ValueError):
            text = json.loads(quoted[1])
    return _LIBRARY_PREFIX.sub("", text)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__ or getattr(error, "original_exception", None)


def _has(causes: Iterable[BaseException], *kinds: type[BaseException]) -> bool:
    return any(isinstance(cause, kinds) for cause in causes)
