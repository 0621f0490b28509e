"""A request in the form of Chat Completions, which both transports start from."""

import hashlib
import re
from collections.abc import Sequence

from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.vendors import OLLAMA
from surestep.errors import ModelError
from surestep.model import Attachment, Message, ModelRequest
from surestep.spec.attachments import PDF
from surestep.values import Json

STREAMED = {"stream": True, "stream_options": {"include_usage": True}}

_PORTABLE_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")


def chat_request(request: ModelRequest, endpoint: Endpoint) -> dict[str, Json]:
    """The messages, the schema and the tools."""
    body: dict[str, Json] = {"messages": _messages(request.messages, endpoint)}
    if endpoint.marks_prefix and request.constant_prefix:
        index, length = request.constant_prefix
        _mark(body["messages"][index], length)
    is_openai = endpoint.capabilities.dialect == "openai"
    if request.schema is not None:
        # Only OpenAI's dialect meets the rules of `strict`. The others are enforced without it.
        strict = {"strict": True} if is_openai else {}
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "schema": request.schema, **strict},
        }
    if request.tools:
        # Unless told otherwise, OpenAI's Responses makes every optional argument a required one.
        loose = {"strict": False} if is_openai else {}
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": tool.name, "description": tool.description}
                | {"parameters": tool.parameters, **loose},
            }
            for tool in request.tools
        ]
        if request.require_tool and endpoint.provider != OLLAMA:
            body["tool_choice"] = "required"
    return body


def with_logprobs(body: dict[str, Json], request: ModelRequest, endpoint: Endpoint) -> dict[str, Json]:
    """A `top_logprobs` in `params` stays. Several clouds allow only five."""
    if not request.logprobs:
        return body
    return {"top_logprobs": 20 if endpoint.vendor else 5, **body, "logprobs": True}


def _mark(turn: dict[str, Json], length: int) -> None:
    if not isinstance(turn["content"], str):
        turn["content"][-1]["cache_control"] = {"type": "ephemeral"}
        return
    constant, rest = turn["content"][:length], turn["content"][length:].lstrip()
    marked = {"type": "text", "text": constant, "cache_control": {"type": "ephemeral"}}
    turn["content"] = [marked, {"type": "text", "text": rest}] if rest else [marked]


def _messages(messages: Sequence[Message], endpoint: Endpoint) -> list[Json]:
    turns = []
    renamed: dict[str, str] = {}
    for message in messages:
        turn: dict[str, Json] = {"role": message.role, "content": _content(message, endpoint)}
        is_own = isinstance(message.native, dict) and message.native.get("speaker") == endpoint.speaker
        native = message.native if is_own else {}
        if native:
            turn |= native.get("turn", {})
            if thinking := native.get("chunks"):
                turn["content"] = thinking + [{"type": "text", "text": message.text}] * bool(message.text)
        for call in message.tool_calls:
            if not is_own and not _PORTABLE_ID.fullmatch(call.id):
                renamed[call.id] = "call_" + hashlib.sha256(call.id.encode()).hexdigest()[:24]
            turn.setdefault("tool_calls", []).append(
                {"id": renamed.get(call.id, call.id), "type": "function"}
                | {"function": {"name": call.name, "arguments": call.arguments}}
                | native.get("calls", {}).get(call.id, {})
            )
        if message.answers:
            turn["tool_call_id"] = renamed.get(message.answers.id, message.answers.id)
        turns.append(turn)
    return turns


def _content(message: Message, endpoint: Endpoint) -> Json:
    if message.attachments:
        parts = [_attachment(item, number, endpoint) for number, item in enumerate(message.attachments, 1)]
        return [*parts, {"type": "text", "text": message.text}] if message.text.strip() else parts
    if message.text.strip():
        return message.text
    return None if message.tool_calls else "(empty)"  # Most providers refuse a blank turn.


def _attachment(attachment: Attachment, number: int, endpoint: Endpoint) -> Json:
    if not attachment.source.startswith(f"data:{PDF};"):
        return {"type": "image_url", "image_url": {"url": attachment.source}}
    if endpoint.provider == OLLAMA:
        raise ModelError(f"{endpoint.id} cannot read a PDF: attach its pages as images.", "attachment")
    return {"type": "file", "file": {"filename": f"attachment-{number}.pdf", "file_data": attachment.source}}
