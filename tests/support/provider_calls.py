"""Single calls to a loopback provider through the real adapter."""

import asyncio

import pytest

from support.provider import Provider, Reply
from surestep.adapters import models
from surestep.adapters.environment import process_env
from surestep.errors import ModelError
from surestep.model import Message, ModelRequest, ToolSpec

OPENAI = "openai/gpt-4o-mini"
ANTHROPIC = "anthropic/claude-sonnet-4-6"
GEMINI = "gemini/gemini-2.5-flash"
OLLAMA = "ollama_chat/tiny"
MODELS = [OPENAI, ANTHROPIC, GEMINI, OLLAMA]

HELLO = Message("user", "Hello")
ADD = ToolSpec("add", "Adds one", {"type": "object", "properties": {"a": {"type": "integer"}}})


def open_model(model_id, api_base=None, params=None):
    return models.open_model(model_id, api_base, params or {}, False, frozenset(), process_env())


def call(model_id, api_base, *messages, stream=False, **fields):
    if stream:
        fields["on_chunk"] = lambda chunk: None
    model = open_model(model_id, api_base, fields.get("params", {}))
    return asyncio.run(model.complete(ModelRequest(messages or (HELLO,), **fields)))


def failure(model_id, reply, **fields):
    """The error of a call that made exactly one request."""
    with Provider([reply], repeat=True) as provider, pytest.raises(ModelError) as caught:
        call(model_id, provider.url, **fields)
    assert len(provider.requests) == 1
    assert "\n" not in str(caught.value)
    assert "litellm" not in str(caught.value).lower()
    return caught.value


def answer(model_id, reply, **fields):
    """The reply, and the one request for it."""
    with Provider([reply]) as provider:
        result = call(model_id, provider.url, **fields)
    [request] = provider.requests
    return result, request


def completion(*deltas, finish="stop", usage=None, **top):
    """A reply of Chat Completions. Its message is the deltas, with their texts and lists joined."""
    message = {}
    for delta in deltas:
        message |= {key: message[key] + value if key in message else value for key, value in delta.items()}
    top = {"id": "c1", "created": 1, "model": "m", **top}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100} | (usage or {})
    ending = finish if isinstance(finish, dict) else {"finish_reason": finish}
    chunk = top | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    events += [chunk | {"choices": [{"index": 0, "delta": {}, **ending}]}]
    events += [chunk | {"choices": [], "usage": usage}, "[DONE]"]
    choice = {"index": 0, "message": {"role": "assistant", **message}, **ending}
    return Reply(body=top | {"object": "chat.completion", "choices": [choice], "usage": usage}, events=events)
