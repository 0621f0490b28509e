"""Stands in for the token counts that a reply lacks, so that limits still bind."""

import math
from collections.abc import Iterable
from dataclasses import replace

from surestep.model import Message, ModelReply, ModelRequest
from surestep.values import dump_json

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
TOKENS_PER_ATTACHMENT = 1_000


def with_token_counts(reply: ModelReply, request: ModelRequest) -> ModelReply:
    """No call takes no tokens, so a count of zero is a missing one."""
    input_tokens = reply.input_tokens if _is_count(reply.input_tokens) else _of_request(request)
    output_tokens = reply.output_tokens if _is_count(reply.output_tokens) else _of_turn(reply)
    if (input_tokens, output_tokens) == (reply.input_tokens, reply.output_tokens):
        return reply
    return replace(reply, input_tokens=input_tokens, output_tokens=output_tokens, estimated=True)


def _is_count(tokens: int | None) -> bool:
    return tokens is not None and tokens > 0


def _of_request(request: ModelRequest) -> int:
    schemas = [request.schema, *([tool.name, tool.description, tool.parameters] for tool in request.tools)]
    return _of_texts(dump_json(schema) for schema in schemas if schema) + sum(
        TOKENS_PER_MESSAGE + _of_turn(message) + TOKENS_PER_ATTACHMENT * len(message.attachments)
        for message in request.messages
    )


def _of_turn(turn: Message | ModelReply) -> int:
    reasoning = str(turn.native) if turn.native else ""
    return _of_texts([turn.text, reasoning, *(call.name + call.arguments for call in turn.tool_calls)])


def _of_texts(texts: Iterable[str]) -> int:
    return math.ceil(sum(len(text.encode(errors="replace")) for text in texts) / BYTES_PER_TOKEN)
