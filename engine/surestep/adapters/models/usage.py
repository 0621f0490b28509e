"""Stands in for the token counts that a reply lacks, so that limits still bind."""

import math

from surestep.model import Message, ModelReply, ModelRequest
from surestep.values import dump_json

BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4
TOKENS_PER_ATTACHMENT = 1_000


def with_token_counts(reply: ModelReply, request: ModelRequest) -> ModelReply:
    """No call takes no tokens, so a count of zero is a missing one."""
    input_tokens, output_tokens = reply.input_tokens or 0, reply.output_tokens or 0
    if input_tokens > 0 and output_tokens > 0:
        return reply
    if input_tokens <= 0:
        input_tokens = _of_request(request)
    if output_tokens <= 0:
        output_tokens = _of_turn(reply)
    # `replace` takes twice as long.
    return ModelReply(
        text=reply.text,
        tool_calls=reply.tool_calls,
        finish=reply.finish,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cost=reply.cost,
        native=reply.native,
        estimated=True,
        estimated_cost=reply.estimated_cost,
        logprobs=reply.logprobs,
    )


def _of_request(request: ModelRequest) -> int:
    tokens = 0
    for message in request.messages:
        tokens += TOKENS_PER_MESSAGE + _of_turn(message) + TOKENS_PER_ATTACHMENT * len(message.attachments)
    if request.schema or request.tools:
        tools = [[tool.name, tool.description, tool.parameters] for tool in request.tools]
        tokens += _of_text("".join(dump_json(schema) for schema in (request.schema, *tools) if schema))
    return tokens


def _of_turn(turn: Message | ModelReply) -> int:
    text = turn.text
    if turn.native or turn.tool_calls:
        text += str(turn.native or "") + "".join(call.name + call.arguments for call in turn.tool_calls)
    return _of_text(text)


def _of_text(text: str) -> int:
    return math.ceil(len(text if text.isascii() else text.encode(errors="replace")) / BYTES_PER_TOKEN)
