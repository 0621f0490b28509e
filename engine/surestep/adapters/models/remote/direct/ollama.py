"""Ollama's own chat route, to and from the form of Chat Completions."""

import json
from collections.abc import Mapping

from surestep.adapters.models.remote.chat import chat_request, with_logprobs
from surestep.adapters.models.remote.direct.chat_completions import hand_back_reasoning
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.replies import raise_reported_error
from surestep.adapters.models.remote.vendors import Vendor
from surestep.model import Message, ModelRequest
from surestep.values import Json

_NOT_OPTIONS = ("think", "keep_alive", "format", "truncate", "shift", "logprobs", "top_logprobs")


class OllamaChat:
    path = "/api/chat"

    def __init__(self, endpoint: Endpoint, vendor: Vendor, settings: Mapping[str, Json], extra: Json) -> None:
        self._endpoint, self._vendor = endpoint, vendor
        options = {vendor.renames.get(name, name): value for name, value in settings.items()}
        # Left to itself, Ollama drops the start of what overflows its context, and says nothing.
        self._fixed: dict[str, Json] = {"model": endpoint.model, "truncate": False, "shift": False}
        if effort := options.pop("reasoning_effort", None):
            self._fixed["think"] = (
                effort if "gpt-oss" in endpoint.model else effort not in ("none", "minimal")
            )
        self._fixed |= {name: options.pop(name) for name in _NOT_OPTIONS if name in options}
        if isinstance(options.get("stop"), str):
            options["stop"] = [options["stop"]]
        self._extra = dict(extra)
        for more in (options.pop("options", None), self._extra.pop("options", None)):
            options |= more if isinstance(more, dict) else {}
        self._fixed["options"] = options

    def body(self, request: ModelRequest) -> dict[str, Json]:
        body: Json = self._fixed | chat_request(request, self._endpoint) | {"stream": bool(request.on_chunk)}
        if body.pop("response_format", None):
            body["format"] = request.schema
        for turn, message in zip(body["messages"], request.messages, strict=True):
            self._rewrite(turn, message)
        return {**with_logprobs(body, request, self._endpoint), **self._extra}

    def response(self, document: Json) -> Json:
        return _completion(document, "message")

    def chunk(self, document: Json) -> Json:
        return _completion(document, "delta")

    def _rewrite(self, turn: dict[str, Json], message: Message) -> None:
        hand_back_reasoning(turn, self._vendor)
        if message.attachments:
            turn["images"] = [attachment.source.partition(",")[2] for attachment in message.attachments]
        if not isinstance(turn["content"], str):
            turn["content"] = message.text
        for call in turn.get("tool_calls", ()):
            call["function"]["arguments"] = json.loads(call["function"]["arguments"].strip() or "{}")
        if message.answers:
            turn["tool_name"] = message.answers.name


def _completion(document: Json, field: str) -> Json:
    raise_reported_error(document)
    reason = (document.get("done_reason") or "stop") if document.get("done") is True else None
    logprobs = {"content": document.get("logprobs")}
    return {
        "choices": [{field: document.get("message") or {}, "finish_reason": reason, "logprobs": logprobs}],
        "usage": {
            "prompt_tokens": document.get("prompt_eval_count"),
            "completion_tokens": document.get("eval_count"),
        },
    }
