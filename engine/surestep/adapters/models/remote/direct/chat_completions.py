"""The body of a request to Chat Completions, as each vendor wants it."""

from collections.abc import Mapping

from surestep.adapters.models.remote.chat import STREAMED, chat_request, with_logprobs
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.replies import REASONING_FIELDS
from surestep.adapters.models.remote.settings import is_openai_reasoner
from surestep.adapters.models.remote.vendors import Vendor
from surestep.model import ModelRequest
from surestep.values import Json

_LITELLM_FIELDS = ("provider_specific_fields", "thinking_blocks", "reasoning_items")


class ChatCompletions:
    path = "/chat/completions"

    def __init__(self, endpoint: Endpoint, vendor: Vendor, settings: Mapping[str, Json], extra: Json) -> None:
        """`extra` is `params.extra_body`, which has the last word."""
        self._endpoint, self._vendor, self._extra = endpoint, vendor, extra
        renames = {"max_tokens": "max_completion_tokens"} if is_openai_reasoner(endpoint) else vendor.renames
        self._fixed: dict[str, Json] = {"model": endpoint.model, **vendor.defaults} | {
            renames.get(k, k): v for k, v in settings.items()
        }
        if endpoint.provider == "deepseek" and (effort := settings.get("reasoning_effort")):
            self._fixed.setdefault("thinking", {"type": "disabled" if effort == "none" else "enabled"})
            if effort in ("none", "minimal"):
                del self._fixed["reasoning_effort"]
        self._needs_reasoning = endpoint.provider == "deepseek" and bool(
            endpoint.row.get("supports_reasoning") or "thinking" in self._fixed
        )

    def body(self, request: ModelRequest) -> dict[str, Json]:
        body = with_logprobs(self._fixed | chat_request(request, self._endpoint), request, self._endpoint)
        for turn in body["messages"]:
            if turn["role"] == "assistant":
                hand_back_reasoning(turn, self._vendor)
                if self._needs_reasoning:  # DeepSeek refuses a turn without it, such as another model's.
                    turn.setdefault("reasoning_content", " ")
        if request.on_chunk and (request.schema is None or self._vendor.streams_schemas):
            body |= STREAMED
        return body | self._extra if self._extra else body

    def response(self, document: Json) -> Json:
        return document

    def chunk(self, document: Json) -> Json:
        return document


def hand_back_reasoning(turn: dict[str, Json], vendor: Vendor) -> None:
    """Puts a turn's reasoning where the vendor takes it. One that LiteLLM read has other names for it."""
    if details := (turn.get("provider_specific_fields") or {}).get("reasoning_details"):
        turn.setdefault("reasoning_details", details)
    for holder in (turn, *turn.get("tool_calls", ())):
        for name in _LITELLM_FIELDS:
            holder.pop(name, None)
    if vendor.reasoning_field and (texts := [turn.pop(name) for name in REASONING_FIELDS if name in turn]):
        turn[vendor.reasoning_field] = texts[0]
