"""What went wrong with a call, on either transport, as one plain sentence and a kind."""

import json
import re
from collections.abc import Mapping

from surestep.adapters.models.remote.credentials import HOW_TO_PASS_A_KEY, NO_KEY, missing_key
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.vendors import OLLAMA
from surestep.adapters.retry_after import seconds_to_reset, seconds_to_wait
from surestep.adapters.secrets import secrets_of_call
from surestep.errors import Feature, ModelError, UnsupportedError
from surestep.model import ModelReply, ModelRequest
from surestep.values import Json


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_FEATURES: dict[Feature, re.Pattern[str]] = {
    "tool_choice": _words(r"tool[ _]?choice|forc\w+ tool|function[ _]?calling[ _]?(config|mode)"),
    "schema": _words(
        r"(response|output)[ _]?(format|mime|config)|structured[ _]output|grammar|guided|schema"
    ),
    "tools": _words(r"tools\b|tool[ _](use|call)|function"),
}
_ABOUT_LOGPROBS = _words(r"log[ _-]?prob")
_NO_SYSTEM_ROLE = _words(
    r"(system|developer) (role|message|prompt|instruction)s?( is| are)? not (supported|enabled)"
    r"|(not|n't) support '?system\b|only user and assistant roles|roles must alternate"
)
_ABOUT_TOOLS = _words(r"--enable-auto-tool-choice|schema for function|input_schema|function_declarations")
"""These have the words of another feature in them."""
_UNSUPPORTED = _words(
    r"not support|unsupported|requires --|invalid json schema|schema conversion|grammar|required for format"
    r"|no endpoints found that"
)
"""Ollama and llama.cpp answer 500 to a schema whose grammar they can't build."""
_NAMES_A_CAUSE = _words(
    r"temperature|top_[pk]|max_\w*tokens|penalty|\bseed|\bstop\b|reasoning_effort|stream_options|\bmessages\b|\bimage|\bpdf"
    r"|credit|billing|quota|unrecognized request argument|unknown parameter|does not support parameters"
)
_TOO_LONG = _words(r"context[ _](length|window|size)|prompt is too long|input token count|too many tokens")
_BAD_KEY = _words(r"api[ _-]?key (is )?(not valid|invalid|expired)|(invalid|incorrect) (x-)?api[ _-]?key")
_NO_MODEL = _words(r"model\b.{0,100}\b(not found|does not exist)|(invalid|unknown) model|not a valid model")
_NO_CREDIT = _words(
    r"insufficient[_ ](quota|balance|credits)|credit balance|billing_(hard_limit|not_active)"
    r"|exceeded_current_quota|key limit exceeded|(spending|spend|api usage) limit|budget_exceeded"
)
_POLICY = _words(r"content[ _](management |filtering )?policy|content_filter|usage polic|safety system")
_NO_ROUTE = _words(r"no endpoints (found|available) (that|matching)|no allowed providers")
"""OpenRouter knows the model, but none of its providers suits the request or the account."""
_MODERATED = _words(r"moderation|flagged|guardrail")
_BARRED = _words(r"\A(?!.*(key|token))(?=.*\b(country|region|location|verified)\b)")
"""A 403 that another key would not help."""
_BAD_GENERATION = _words(
    r"tool_use_failed|json_validate_failed|output_parse_failed|error parsing tool call"
    r"|invalid sequence as part of tool ?use|failed to parse tool call"
)
"""The server blames the request for what the model wrote."""


class Rejected(Exception):
    """A provider's error. `status` is None for one that came inside a reply."""

    def __init__(self, status: int | None, body: str, headers: Mapping[str, str] = {}) -> None:
        super().__init__()  # No traceback shows the body, which may quote a key.
        self.body = body
        self.headers = headers
        self.error = _error_in(body)
        self.status = status or _implied_status(self.error, body)

    @property
    def message(self) -> str:
        said = next(filter(None, map(self.error.get, ("message", "Message", "detail", "msg"))), self.body)
        metadata = self.error.get("metadata")
        # OpenRouter says only "Provider returned error", and keeps the provider's words apart.
        if isinstance(metadata, dict) and isinstance(raw := metadata.get("raw"), str):
            return f"{said}: {Rejected(self.status, raw).message}"
        return str(said)


def unreachable(endpoint: Endpoint, advice: str | None = None) -> ModelError:
    if advice is None:
        advice = "check that it is running, and the api_base" if endpoint.api_base else "check the network"
        if endpoint.provider == OLLAMA:
            advice = "start it with `ollama serve`, or check the api_base"
    return ModelError(f"Could not connect to {endpoint.server} for {endpoint.id}: {advice}.")


def timed_out(endpoint: Endpoint) -> ModelError:
    return ModelError(
        f"{endpoint.id} did not answer in time: try again, or raise the step's `timeout`.", "timeout"
    )


def disconnected(endpoint: Endpoint) -> ModelError:
    return ModelError(f"The connection to {endpoint.server} was lost before {endpoint.id} had answered.")


def unreadable(endpoint: Endpoint, reason: str) -> ModelError:
    return ModelError(f"The answer from {endpoint.server} for {endpoint.id} could not be read: {reason}")


def reply_in(rejected: Rejected, endpoint: Endpoint, request: ModelRequest) -> ModelReply | None:
    """A refusal, or a reply to repair, that came as an error."""
    status, body = rejected.status, rejected.body
    if status in (400, 422, 424, 500) and _BAD_GENERATION.search(body):
        written = rejected.error.get("failed_generation")
        return ModelReply(written if isinstance(written, str) else "", finish="malformed")
    if (status in (400, 422) and _POLICY.search(body)) or (status == 403 and _MODERATED.search(body)):
        return ModelReply(printable(rejected.message, endpoint, request.params), finish="refusal")
    return None


def explain(rejected: Rejected, endpoint: Endpoint, request: ModelRequest, key: str | None) -> ModelError:
    model, server, status = endpoint.id, endpoint.server, rejected.status
    said = printable(rejected.message, endpoint, {**request.params, "api_key": key})
    if status < 400:
        return ModelError(
            f"The request for {model} was redirected by {server} (HTTP {status}): "
            "give the address that it leads to as the api_base.",
            "bad_request",
        )
    if status == 402 or (status != 401 and _NO_CREDIT.search(rejected.body)):
        return ModelError(f"The account for {model} has no credit left: {said}", "auth")
    # OpenAI answers 403 for a model that has none, and a chat template's complaint may come as a 500.
    if status in (400, 403, 404, 422, 500, 501):
        if request.logprobs and _ABOUT_LOGPROBS.search(said):
            return UnsupportedError(f"{model} gives no token probabilities: {said}", "logprobs")
        if request.messages[0].role == "system" and _NO_SYSTEM_ROLE.search(said):
            return UnsupportedError(f"{model} takes no system message: {said}", "system")
    if status == 403 and _BARRED.search(said):
        return ModelError(f"{model} is not open to this caller (HTTP 403): {said}", "auth")
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(said)):
        if key == NO_KEY:
            return ModelError(missing_key(endpoint), "auth")
        # The provider's own words are left out: they often quote a part of the key.
        return ModelError(
            f"The key for {model} was refused by {server} (HTTP {status}): "
            f"check that it is valid, and may use this model, or {HOW_TO_PASS_A_KEY}.",
            "auth",
        )
    if status == 413 or (status != 429 and _TOO_LONG.search(f"{said} {rejected.error.get('code')}")):
        larger = "raise `num_ctx` in `params`" if endpoint.provider == OLLAMA else None
        advice = f"shorten it, or {larger or 'use a model with a larger context'}"
        return ModelError(f"The prompt is too long for {model}: {advice}. {said}", "bad_request")
    may_be_feature = status in (400, 422) or (status in (404, 500, 501) and _UNSUPPORTED.search(said))
    if may_be_feature and not _NO_MODEL.search(said) and (feature := _refused_feature(said, request)):
        return UnsupportedError(f"{model} refused the request's {feature.replace('_', ' ')}: {said}", feature)
    if (status == 404 and not _NO_ROUTE.search(said)) or (status == 400 and _NO_MODEL.search(said)):
        advice = (
            "check its name, and the api_base (many end in /v1)" if endpoint.api_base else "check its name"
        )
        advice = f"run `ollama pull {endpoint.model}`" if endpoint.provider == OLLAMA else advice
        return ModelError(f"The model {model} is not known to {server}: {advice}.", "bad_request")
    if status == 429:
        return ModelError(f"{model} is rate-limited (HTTP 429): {said}", "rate_limit", _wait(rejected))
    # Bedrock's 424 is a failure of the model behind it, and Groq's 498 a lack of capacity.
    if status >= 500 or status in (408, 409, 424, 498):
        return ModelError(f"{model} is not available (HTTP {status}): {said}", "outage", _wait(rejected))
    return ModelError(f"{model} refused the request: {said}", "bad_request")


def printable(text: str, endpoint: Endpoint, params: Mapping[str, Json]) -> str:
    """On one line and short. It is masked first, since half of a secret would not be recognised."""
    text = secrets_of_call(params, endpoint.env).mask(text[:20_000])
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return text if len(text) <= 400 else text[:400] + "…"


def _error_in(body: str) -> dict[str, Json]:
    """Servers send an object, a list of one or a plain string, under `error` or bare."""
    try:
        error = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    error = error[0] if isinstance(error, list) and error else error
    error = error.get("error") or error if isinstance(error, dict) else error
    return error if isinstance(error, dict) else {"message": error}


def _implied_status(error: Mapping[str, Json], body: str) -> int:
    for name in ("code", "status_code", "status"):
        if re.fullmatch(r"[45][0-9][0-9]", str(error.get(name))):
            return int(error[name])
    if re.search(r"rate[ _]limit", body, re.IGNORECASE):
        return 429
    return 400 if "invalid_request_error" in body or _POLICY.search(body) else 500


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
    if request.logprobs:
        features.append("logprobs")
    return features[0] if features and not _NAMES_A_CAUSE.search(said) else None


def _wait(rejected: Rejected) -> float | None:
    metadata = rejected.error.get("metadata")
    relayed = metadata.get("headers") if isinstance(metadata, dict) else None
    given = {**(relayed if isinstance(relayed, dict) else {}), **rejected.headers}
    headers = {name.lower(): str(value) for name, value in given.items()}
    if (milliseconds := seconds_to_wait(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    delay = re.search(r'"retryDelay":\s*"([\d.]+)s"', rejected.body)
    wait = seconds_to_wait(headers.get("retry-after") or (delay[1] if delay else ""))
    return seconds_to_reset(headers) if wait is None and rejected.status == 429 else wait
