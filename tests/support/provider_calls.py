"""Single calls to a loopback provider through the real adapter."""

import asyncio

from surestep.adapters.models import open_model
from surestep.model import Message, ModelRequest, ToolSpec

OPENAI = "openai/gpt-4o-mini"
ANTHROPIC = "anthropic/claude-sonnet-4-6"
GEMINI = "gemini/gemini-2.5-flash"
OLLAMA = "ollama_chat/tiny"
MODELS = [OPENAI, ANTHROPIC, GEMINI, OLLAMA]

HELLO = Message("user", "Hello")
ADD = ToolSpec("add", "Adds one", {"type": "object", "properties": {"a": {"type": "integer"}}})


def call(model_id, api_base, *messages, stream=False, **fields):
    if stream:
        fields["on_chunk"] = lambda chunk: None
    model = open_model(model_id, api_base, fields.get("params", {}))
    return asyncio.run(model.complete(ModelRequest(messages or (HELLO,), **fields)))
