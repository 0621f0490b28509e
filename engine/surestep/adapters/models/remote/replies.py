"""The one reader of responses. Both transports bring theirs to the form of Chat Completions first."""

import json
import re
from typing import Literal
from uuid import uuid4

from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.failures import Rejected
from surestep.adapters.models.remote.logprobs import read_logprobs
from surestep.adapters.models.remote.prices import count
from surestep.errors import ModelError
from surestep.model import ModelReply, ModelRequest, ToolCall
from surestep.values import Json, dump_json

Finish = Literal["stop", "length", "refusal", "malformed"]

_ENDINGS_BY_FINISH: dict[Finish | None, str] = {
    "stop": "stop stop_sequence end_turn eos eos_token complete completed tool_calls tool_call tool_use "
    "function_call",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded pause_turn "
    "compaction continuation",
    "refusal": "content_filter content_filtered refusal safety recitation language blocklist spii sensitive "
    "prohibited_content guardrail_intervened error_toxic escalation other image_safety image_recitation "
    "image_prohibited_content image_other no_image",
    "malformed": "malformed_function_call malformed_response unexpected_tool_call too_many_tool_calls "
    "malformed_tool_use malformed_model_output",
    None: "error network_error abort aborted cancelled failed timeout insufficient_system_resource "
    "missing_thought_signature finish_reason_unspecified",
}
ENDINGS = {word: finish for finish, words in _ENDINGS_BY_FINISH.items() for word in words.split()}
"""What each vendor's word means. None is a provider giving up, as is any word that is not here."""

REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_TURN_FIELDS = (
    *REASONING_FIELDS,
    *("reasoning_details", "thinking_blocks", "reasoning_items", "provider_specific_fields", "extra_content"),
)
_MAY_HOLD_A_CALL = re.compile(r"[{\[<]")
_CALL_FIELDS = ("provider_specific_fields", "extra_content")


def read_response(response: Json, endpoint: Endpoint, request: ModelRequest) -> ModelReply:
    """Raises `LookupError`, `TypeError` or `AttributeError` where it has another form."""
    raise_reported_error(response)
    choice = response["choices"][0]
    message = choice["message"]
    text, refusal, thinking = read_content(message.get("content"))
    refusal = str(message.get("refusal") or refusal)
    finish = "refusal" if refusal else _finish(choice, endpoint)
    calls: dict[str, ToolCall] = {}
    call_fields = {}
    for call in message.get("tool_calls") or ():
        # Some servers give no ids, or the same one to every call.
        call_id = str(call.get("id") or "")
        call_id = call_id if call_id and call_id not in calls else f"call_{uuid4().hex[:24]}"
        function = call["function"]
        calls[call_id] = ToolCall(call_id, str(function.get("name") or ""), arguments_of(function))
        call_fields[call_id] = _fields(call, _CALL_FIELDS)
    turn = _fields(message, _TURN_FIELDS)
    if finish == "stop" and not calls:
        is_promised = request.tools and str(choice["finish_reason"]).startswith(("tool_", "function_"))
        if is_promised and not _MAY_HOLD_A_CALL.search(text):
            finish = "malformed"  # The server could not parse the call, and dropped it.
        elif turn and (request.schema is not None or request.require_tool) and not text.strip():
            text = _take_json_from_reasoning(turn) or text
    native: Json = None
    if calls or turn or thinking:
        native = {"speaker": endpoint.speaker, "turn": turn, "calls": call_fields}
        if thinking:
            native["chunks"] = [{"type": "thinking", "thinking": thinking}]
    read, written = tokens_of(response)
    logprobs = read_logprobs(choice) if request.logprobs else ()
    return ModelReply(
        refusal or text, tuple(calls.values()), finish, read, written, native=native, logprobs=logprobs
    )


def tokens_of(response: Json) -> tuple[int, int]:
    """Those read and those written. Zero where it does not say."""
    usage = response.get("usage") or {}
    read, written = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    if not (read or written):
        read = count(usage.get("total_tokens"))  # Nearer than an estimate, which the output still gets.
    reasoned = count((usage.get("completion_tokens_details") or {}).get("reasoning_tokens"))
    if reasoned and usage.get("total_tokens") == read + written + reasoned:
        written += reasoned  # xAI counts them apart, and bills them alike.
    return read, written


def raise_reported_error(response: Json) -> None:
    """An error that comes with HTTP 200, since the reply had begun."""
    for holder in (response, *(response.get("choices") or ())[:1]):
        if holder.get("error") or holder.get("object") == "error":
            raise Rejected(None, dump_json({"error": holder.get("error") or holder}))


def read_content(content: Json) -> tuple[str, str, list[Json]]:
    """The text, a refusal, and the parts of any thinking."""
    if content is None or isinstance(content, str):
        return content or "", "", []
    text, refusal = [], []
    thinking: list[Json] = []
    for chunk in content:
        kind = chunk.get("type", "text")
        if kind in ("text", "output_text"):
            text.append(chunk["text"])
        elif kind == "refusal":
            refusal.append(chunk["refusal"])
        elif kind == "thinking":
            parts = chunk.get("thinking") or []
            thinking += [{"type": "text", "text": parts}] if isinstance(parts, str) else parts
    return "".join(text), "".join(refusal), thinking


def arguments_of(function: Json) -> str:
    """Ollama, and some servers of Chat Completions, send an object."""
    arguments = function.get("arguments")
    return arguments or "" if arguments is None or isinstance(arguments, str) else dump_json(arguments)


def _finish(choice: Json, endpoint: Endpoint) -> Finish:
    reason, upstream = choice.get("finish_reason"), choice.get("native_finish_reason")
    if not reason:
        raise ModelError(f"The reply of {endpoint.id} broke off before its end.")
    finish = ENDINGS.get(str(reason).lower())
    # A router passes on its provider's own word, which may know better.
    if upstream and finish in ("stop", None) and ENDINGS.get(str(upstream).lower(), "stop") != "stop":
        reason, finish = upstream, ENDINGS[upstream.lower()]
    if finish is None:
        raise ModelError(
            f"The provider of {endpoint.id} gave up in the middle of the reply: it ended with {reason!r:.60}."
        )
    return finish


def _take_json_from_reasoning(turn: dict[str, Json]) -> str | None:
    """A server's grammar can bind a model from its first token, so that the answer passes for reasoning."""
    text = next((turn[name] for name in REASONING_FIELDS if isinstance(turn.get(name), str)), "")
    try:
        if not isinstance(json.loads(text), dict | list):
            return None
    except (ValueError, RecursionError):
        return None
    for name in REASONING_FIELDS:
        turn.pop(name, None)
    return str(text)


def _fields(holder: Json, names: tuple[str, ...]) -> dict[str, Json]:
    return {name: holder[name] for name in names if holder.get(name)}
