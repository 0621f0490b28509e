"""LiteLLM's responses and streams, as a `ModelReply`."""

import asyncio
from collections.abc import Callable
from typing import Any, Literal
from uuid import uuid4

from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.errors import ModelError
from surestep.model import Chunk, ModelReply, ToolCall
from surestep.values import Json, to_json

MAX_STREAM_CHUNKS = 500_000

_CUT_OFF = frozenset(
    {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
)
_BROKEN = frozenset({"error", "network_error", "abort", "insufficient_system_resource"})
"""Ways for a provider to give up midway, which LiteLLM reports as a normal end."""
_COUNTS = ("prompt_tokens", "completion_tokens")
_TURN_FIELDS = ("thinking_blocks", "reasoning_content", "reasoning_items", "provider_specific_fields")
_CALL_FIELDS = ("provider_specific_fields", "extra_content")


async def read_stream(
    litellm: Any, stream: Any, endpoint: Endpoint, on_chunk: Callable[[Chunk], None]
) -> Any:
    """The whole response that a stream adds up to."""
    chunks = []
    names: dict[int, str] = {}
    refusals, counted = _watch(stream)
    ending = None
    try:
        async for chunk in stream:
            chunks.append(chunk)
            if len(chunks) > MAX_STREAM_CHUNKS:
                raise ModelError(
                    f"The reply of {endpoint.id} did not end within {MAX_STREAM_CHUNKS:,} chunks."
                )
            for choice in chunk.choices[:1]:
                ending = choice if choice.finish_reason and not ending else ending
                if choice.delta.content:
                    on_chunk(Chunk(choice.delta.content))
                for call in choice.delta.tool_calls or ():
                    # LiteLLM would drop a call with no id, as it does Ollama's calls with no arguments.
                    if call.index not in names and not call.id:
                        call.id = _new_id()
                    name = names[call.index] = call.function.name or names.get(call.index, "")
                    if call.function.arguments:
                        on_chunk(Chunk(call.function.arguments, name))
    finally:
        await asyncio.shield(stream.aclose())
    # LiteLLM makes up a last chunk that says "stop" when a stream just ends.
    told = stream.received_finish_reason or stream.intermittent_finish_reason
    if not told or not ending:
        raise ModelError(f"The reply of {endpoint.id} broke off before its end.")
    response = litellm.stream_chunk_builder(chunks)
    forget_counts(response, set(_COUNTS) - counted)
    choice = response.choices[0]
    choice.finish_reason = ending.finish_reason
    choice.provider_specific_fields = {"native_finish_reason": told} | _provider_fields(ending)
    if refusal := "".join(refusals):
        choice.message.provider_specific_fields = {"refusal": refusal}
    return response


def read_response(response: Any, endpoint: Endpoint) -> ModelReply:
    choice = response.choices[0]
    message = choice.message
    reasons = {
        str(reason).lower()
        for reason in (choice.finish_reason, _provider_fields(choice).get("native_finish_reason"))
    }
    if reasons & _BROKEN:
        raise ModelError(f"The provider of {endpoint.id} gave up in the middle of the reply.")
    refusal = _refusal(message)
    finish: Literal["stop", "length", "refusal"] = (
        "refusal" if refusal or "content_filter" in reasons else "length" if reasons & _CUT_OFF else "stop"
    )
    calls: dict[str, ToolCall] = {}
    call_fields = {}
    for call in message.tool_calls or ():
        # Some servers give no ids, or the same one to every call.
        call_id = call.id if call.id and call.id not in calls else _new_id()
        calls[call_id] = ToolCall(call_id, call.function.name or "", call.function.arguments or "")
        call_fields[call_id] = _fields(call, _CALL_FIELDS)
    turn_fields = _fields(message, _TURN_FIELDS)
    usage = getattr(response, "usage", None)
    return ModelReply(
        text=refusal or message.content or "",
        tool_calls=tuple(calls.values()),
        finish=finish,
        input_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        output_tokens=getattr(usage, "completion_tokens", 0) or 0,
        native={"speaker": endpoint.speaker, "turn": turn_fields, "calls": call_fields}
        if calls or turn_fields
        else None,
    )


def forget_counts(response: Any, unreported: set[str]) -> None:
    """LiteLLM passes its own token counts off as the server's."""
    for count in unreported:
        setattr(response.usage, count, 0)


def note_ollama_counts(unreported: set[str], call: dict[str, Any]) -> None:
    """For LiteLLM's `logger_fn`, the one place that shows the body of Ollama's response."""
    body = call.get("original_response")
    if isinstance(body, str):
        names = zip(_COUNTS, ('"prompt_eval_count"', '"eval_count"'), strict=True)
        unreported.update(count for count, name in names if name not in body)


def _watch(stream: Any) -> tuple[list[str], set[str]]:
    """The pieces of a refusal, and the token counts that the server gave, read on their way in.

    LiteLLM discards the chunks of an OpenAI refusal as empty, and fills in missing counts.
    """
    pieces: list[str] = []
    counted: set[str] = set()
    convert = stream.chunk_creator

    def chunk_creator(chunk: Any) -> Any:
        pieces.extend(
            _refusal(getattr(choice, "delta", None)) for choice in getattr(chunk, "choices", None) or ()
        )
        usage = _member(chunk, "usage")
        counted.update(count for count in _COUNTS if _member(usage, count))
        return convert(chunk=chunk)

    stream.chunk_creator = chunk_creator
    return pieces, counted


def _member(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


def _new_id() -> str:
    return f"call_{uuid4().hex[:24]}"


def _provider_fields(holder: Any) -> dict[str, Json]:
    return getattr(holder, "provider_specific_fields", None) or {}


def _refusal(message: Any) -> str:
    return getattr(message, "refusal", None) or _provider_fields(message).get("refusal") or ""


def _fields(holder: Any, names: tuple[str, ...]) -> dict[str, Json]:
    fields = {name: getattr(holder, name, None) for name in names}
    fields["provider_specific_fields"] = {
        key: value for key, value in _provider_fields(holder).items() if value
    }
    return {name: to_json(value) for name, value in fields.items() if value}
