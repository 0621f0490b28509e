"""What LiteLLM has no setting for, or only one for the whole process.

The hooks act within Surestep's own calls alone, so a program that also uses LiteLLM or httpx sees no change.
"""

import json
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

from surestep.adapters.addresses import MAX_REDIRECTS, keeps_credentials
from surestep.adapters.models.remote.bridge.originals import Original
from surestep.adapters.models.remote.failures import Rejected

current_call: ContextVar[Original | None] = ContextVar("current_call", default=None)


@cache
def install_hooks() -> None:
    """After LiteLLM is imported, and on its thread."""
    for name in ("httpx", "httpx2"):
        if library := sys.modules.get(name):
            library.AsyncClient.send = _watching(library.AsyncClient.send, library.Response)
    counter: Any = sys.modules["litellm.litellm_core_utils.token_counter"]
    counter._get_count_function = _without_tokenizer(counter._get_count_function)


def _watching(send: Callable[..., Any], response_type: Any) -> Callable[..., Any]:
    @wraps(send)
    async def watched(client: Any, request: Any, **options: Any) -> Any:
        if (original := current_call.get()) is None:
            return await send(client, request, **options)
        # For some providers LiteLLM drops `max_retries`, and OpenAI's client would make three requests.
        if original.network_error and request.headers.get("x-stainless-retry-count", "0") != "0":
            raise original.network_error
        try:
            response = await _follow(send, client, request, options)
        except Exception as error:
            original.network_error = error
            raise
        original.rejection = None
        if response.status_code >= 300:
            await response.aread()
            response.headers["x-should-retry"] = "false"
            original.rejection = Rejected(response.status_code, response.text, response.headers)
        elif not options.get("stream"):
            with suppress(ValueError):
                original.body = body = response.json()
                if missing := _missing_usage(body):
                    return response_type(200, content=json.dumps(body | missing), request=request)
        return response

    return watched


async def _follow(send: Callable[..., Any], client: Any, request: Any, options: dict[str, Any]) -> Any:
    """httpx would take a key in any header but `Authorization` to wherever a redirect leads."""
    for _ in range(MAX_REDIRECTS + 1):
        response = await send(client, request, **options | {"follow_redirects": False})
        following = response.next_request
        if not following or following.method != request.method:
            break
        if not keeps_credentials(str(request.url), str(following.url)):
            break
        await response.aread()
        request = following
    return response


def _missing_usage(body: Any) -> dict[str, Any] | None:
    """LiteLLM fails on a reply of Anthropic's or Gemini's that has none. Zeros are estimated later."""
    if not isinstance(body, dict):
        return None
    if "stop_reason" in body and not body.get("usage"):
        return {"usage": {"input_tokens": 0, "output_tokens": 0}}
    if body.keys() & {"candidates", "promptFeedback"} and not body.get("usageMetadata"):
        return {"usageMetadata": {}}
    return None


def _without_tokenizer(get_counter: Callable[..., Any]) -> Callable[..., Any]:
    """LiteLLM's own counts are never used, and a tokenizer takes long to load and may have to be fetched."""

    @wraps(get_counter)
    def chosen(*arguments: Any, **options: Any) -> Any:
        return (lambda text: 0) if current_call.get() else get_counter(*arguments, **options)

    return chosen
