"""LiteLLM's exceptions, as one plain sentence and a kind."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Literal

import httpx

from surestep.adapters.models.remote.credentials import HOW_TO_PASS_A_KEY, NO_KEY, missing_key
from surestep.adapters.models.remote.endpoint import OLLAMA, Endpoint
from surestep.adapters.retry_after import seconds_to_wait
from surestep.errors import ModelError, UnsupportedError
from surestep.model import ModelRequest
from surestep.values import Json

Feature = Literal["schema", "tools", "tool_choice"]


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_FEATURES: dict[Feature, re.Pattern[str]] = {
    "tool_choice": _words(r"tool[ _]?choice|forc\w+ tool|function[ _]?calling[ _]?(config|mode)"),
    "schema": _words(
        r"(response|output)[ _]?(format|mime|config)|structured[ _]output|grammar|guided|schema"
    ),
    "tools": _words(r"tools\b|tool[ _](use|call)|function"),
}
_ABOUT_TOOLS = _words(r"--enable-auto-tool-choice|schema for function|input_schema|function_declarations")
"""These have the words of another feature in them."""
_UNSUPPORTED = _words(
    r"not support|unsupported|requires --|invalid json schema|schema conversion|grammar|required for format"
)
"""Ollama and llama.cpp answer 500 to a schema whose grammar they can't build."""
_NAMES_A_CAUSE = _words(
    r"temperature|top_[pk]|max_\w*tokens|penalty|\bseed|\bstop\b|reasoning_effort|stream_options|\bmessages\b|\bimage|\bpdf"
    r"|credit|billing|quota|unrecognized request argument|unknown parameter|does not support parameters"
)
_TOO_LONG = _words(r"context[ _](length|window|size)|prompt is too long|input token count|too many tokens")
_BAD_KEY = _words(r"api[ _-]?key (is )?(not valid|invalid|expired)|(invalid|incorrect) (x-)?api[ _-]?key")
_NO_MODEL = _words(r"model\b.{0,100}\b(not found|does not exist)|(invalid|unknown) model|not a valid model")
_NO_CREDENTIALS = _words(r"(missing|locate) credentials|credentials were not found|missing \w* ?api[ _]key")
_NO_CREDIT = _words(r"insufficient_quota|credit balance")
_POLICY = _words(r"content[ _](management |filtering )?policy|content_filter|usage polic|safety system")
_SECRET_NAME = _words(r"key|token|secret|password|credential|authorization")
_MESSAGE = re.compile(r"""["'](?:message|error)["']: ?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
_LIBRARY_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w*(?:Error|Exception)\w*(?::| -)? *)+")


def is_refusal(litellm: Any, error: Exception) -> bool:
    is_bad_request = isinstance(error, litellm.BadRequestError)
    return isinstance(error, litellm.ContentPolicyViolationError) or (
        is_bad_request and bool(_POLICY.search(str(error)))
    )


def explain(
    litellm: Any, error: Exception, endpoint: Endpoint, request: ModelRequest, key: str | None
) -> ModelError:
    model, server = endpoint.id, endpoint.server
    causes = list(_causes(error))
    if _has(causes, httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, ConnectionRefusedError):
        advice = "check that it is running, and the api_base" if endpoint.api_base else "check the network"
        if endpoint.provider == OLLAMA:
            advice = "start it with `ollama serve`, or check the api_base"
        return ModelError(f"Could not connect to {server} for {model}: {advice}.")
    if _has(causes, litellm.Timeout, httpx.TimeoutException, TimeoutError):
        return ModelError(
            f"{model} did not answer in time: try again, or raise the step's `timeout`.", "timeout"
        )
    answer = _http_answer(causes)
    status = answer.status_code if answer is not None else _unsent_status(litellm, error)
    said = detail(error, request.params)
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        if key == NO_KEY:
            return ModelError(missing_key(litellm, endpoint), "auth")
        if answer is None:
            return ModelError(f"Could not sign in for {model}: {said}", "auth")
        # The provider's own words are left out: they often quote a part of the key.
        return ModelError(
            f"The key for {model} was refused by {server} (HTTP {status}): "
            f"check that it is valid, and may use this model, or {HOW_TO_PASS_A_KEY}.",
            "auth",
        )
    if status is None:
        if _has(causes, httpx.TransportError, ConnectionError):
            return ModelError(f"The connection to {server} was lost before {model} had answered.")
        return ModelError(f"The answer from {server} for {model} could not be read: {said}")
    if status == 402 or _NO_CREDIT.search(str(error)):
        return ModelError(f"The account for {model} has no credit left: {said}", "auth")
    if status == 413 or (
        status != 429 and (isinstance(error, litellm.ContextWindowExceededError) or _TOO_LONG.search(said))
    ):
        return ModelError(
            f"The prompt is too long for {model}: shorten it, or use a model with a larger context. {said}",
            "bad_request",
        )
    may_be_feature = status in (400, 422) or (status in (404, 500, 501) and _UNSUPPORTED.search(said))
    if may_be_feature and not _NO_MODEL.search(said) and (feature := _refused_feature(said, request)):
        return UnsupportedError(f"{model} refused the request's {feature.replace('_', ' ')}: {said}", feature)
    if status == 404 or (status == 400 and _NO_MODEL.search(said)):
        advice = (
            "check its name, and the api_base (many end in /v1)" if endpoint.api_base else "check its name"
        )
        advice = f"run `ollama pull {endpoint.model}`" if endpoint.provider == OLLAMA else advice
        return ModelError(f"The model {model} is not known to {server}: {advice}.", "bad_request")
    wait = _retry_after(answer.headers if answer is not None else {}, str(error))
    if status == 429:
        return ModelError(f"{model} is rate-limited (HTTP 429): {said}", "rate_limit", wait)
    if status >= 500 or status in (408, 409):
        return ModelError(f"{model} is not available (HTTP {status}): {said}", "outage", wait)
    return ModelError(f"{model} refused the request: {said}", "bad_request")


def detail(error: Exception, params: Mapping[str, Json]) -> str:
    """The provider's own message, on one line, without secrets."""
    text = re.split(
        r"Traceback \(most recent|Original exception:|To drop these|Handle with `|File an issue",
        str(error)[:20_000],
    )[0]
    if quoted := _MESSAGE.search(text):
        text = quoted[1][1:-1]
        with suppress(ValueError):
            text = json.loads(quoted[1])
    for secret in sorted({*_secrets(params), *_secrets(os.environ)}, key=len, reverse=True):
        text = text.replace(secret, "[hidden]")
    text = " ".join(_LIBRARY_PREFIX.sub("", text).split())
    text = "".join(filter(str.isprintable, text))
    return text if len(text) <= 400 else text[:400] + "…"


def _secrets(settings: Mapping[str, Json]) -> Iterator[str]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _secrets(value)
        elif isinstance(value, str) and len(value) >= 6 and _SECRET_NAME.search(name):
            yield value.removeprefix("Bearer ")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(20):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__ or getattr(error, "original_exception", None)


def _has(causes: Iterable[BaseException], *kinds: type[BaseException]) -> bool:
    return any(isinstance(cause, kinds) for cause in causes)


def _http_answer(causes: list[BaseException]) -> Any:
    """The server's own error response. LiteLLM's exceptions carry invented ones, with guessed statuses."""
    for cause in causes:
        if any(kind.__name__ == "HTTPStatusError" for kind in type(cause).__mro__):
            return getattr(cause, "response", None)
    return None


def _unsent_status(litellm: Any, error: Exception) -> int | None:
    """A status for a request that LiteLLM would not send, or for an error that came inside a stream."""
    if isinstance(error, litellm.AuthenticationError) or _NO_CREDENTIALS.search(str(error)):
        return 401
    if isinstance(error, litellm.RateLimitError):
        return 429
    is_unread = _has(_causes(error), json.JSONDecodeError, UnicodeError, KeyError)
    return 400 if isinstance(error, litellm.BadRequestError) and not is_unread else None


def _refused_feature(said: str, request: ModelRequest) -> Feature | None:
    sent = {
        "tool_choice": request.require_tool and request.tools,
        "schema": request.schema is not None,
        "tools": request.tools,
    }
    features = [feature for feature in _FEATURES if sent[feature]]
    if request.tools and _ABOUT_TOOLS.search(said):
        return "tools"
    for feature in features:
        if _FEATURES[feature].search(said) and not said.startswith("messages"):
            return feature
    return features[0] if features and not _NAMES_A_CAUSE.search(said) else None


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    if (milliseconds := seconds_to_wait(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    delay = re.search(r'"retryDelay":\s*"([\d.]+)s"', body)
    return seconds_to_wait(headers.get("retry-after") or (delay[1] if delay else ""))
