"""One call of LiteLLM for one call, on LiteLLM's own event loop."""

import asyncio
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from surestep.adapters.environment import OwnEnvironment, process_env
from surestep.adapters.models.relay import Listener, relay
from surestep.adapters.models.remote.bridge.exceptions import translate
from surestep.adapters.models.remote.bridge.hooks import current_call, install_hooks
from surestep.adapters.models.remote.bridge.isolation import confined_to
from surestep.adapters.models.remote.bridge.library import load_litellm, submit
from surestep.adapters.models.remote.bridge.originals import Original
from surestep.adapters.models.remote.chat import STREAMED, chat_request, with_logprobs
from surestep.adapters.models.remote.credentials import account_headers, sign_in_params
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.replies import read_content
from surestep.adapters.models.remote.streams import StreamedResponse
from surestep.adapters.models.remote.vendors import OPENAI_ACCOUNT
from surestep.model import Chunk, ModelRequest
from surestep.values import Json

_COUNTS = ("prompt_tokens", "completion_tokens")
_MERGED_BY_LITELLM = ("thinking_blocks", "reasoning_items", "provider_specific_fields")


class LiteLLMTransport:
    def __init__(self, endpoint: Endpoint, settings: Mapping[str, Json], key: str | None) -> None:
        self._endpoint = endpoint
        self._fixed = {
            **sign_in_params(endpoint),
            **settings,
            "model": f"{endpoint.provider}/{endpoint.model}",
        }
        self._fixed |= {"api_key": key, "max_retries": 0}
        if endpoint.api_base:
            self._fixed["api_base"] = endpoint.api_base
        # LiteLLM and OpenAI's client would send these to any server. A blank takes their place.
        env = endpoint.env if isinstance(endpoint.env, OwnEnvironment) else process_env()
        ambient = {name: "" for name, (_, *names) in OPENAI_ACCOUNT.items() if any(map(env.get, names))}
        if headers := ambient | account_headers(endpoint, settings):
            self._fixed["extra_headers"] = headers | (settings.get("extra_headers") or {})

    async def send(self, request: ModelRequest, timeout: float) -> Json:
        return await relay(lambda on_chunk: submit(self._call(request, timeout, on_chunk)), request.on_chunk)

    async def _call(self, request: ModelRequest, timeout: float, on_chunk: Listener) -> Json:
        litellm = load_litellm()
        install_hooks()
        with confined_to(self._endpoint.env):
            return await self._exchange(litellm, request, timeout, on_chunk)

    async def _exchange(
        self, litellm: Any, request: ModelRequest, timeout: float, on_chunk: Listener
    ) -> Json:
        original = Original(on_chunk)
        current_call.set(original)
        body = with_logprobs(self._fixed | chat_request(request, self._endpoint), request, self._endpoint)
        # LiteLLM rewrites schemas and messages in place.
        arguments = deepcopy(body) | {"timeout": timeout}
        try:
            async with asyncio.timeout(request.timeout if request.on_chunk else timeout):
                if request.on_chunk:
                    stream = await litellm.acompletion(**arguments, **deepcopy(STREAMED))
                    response = await self._read_stream(litellm, stream, original, on_chunk)
                else:
                    response = await self._read_whole(litellm, arguments, original)
            original.correct(response)
            return response
        except Exception as error:
            failure = original.rejection or translate(litellm, error, self._endpoint, arguments)
        # Outside the handler, so that no traceback shows LiteLLM's error, which may quote a key.
        raise failure from None

    async def _read_whole(self, litellm: Any, arguments: Json, original: Original) -> Json:
        try:
            result = await litellm.acompletion(**arguments)
        except Exception:
            if original.rejection or not isinstance(original.body, dict):
                raise
            original.note(original.body)
            # LiteLLM fails on some forms that the reader knows, such as content in chunks.
            if original.body.get("choices"):
                return original.body
            if original.ended_badly:
                return {"choices": [{"message": {}}]}
            raise
        original.note(original.body)
        response = result.model_dump(mode="json", warnings=False)
        for choice in response["choices"]:
            _restore_ending(choice)
            _drop_blank_fields(choice["message"])
        return response

    async def _read_stream(self, litellm: Any, stream: Any, original: Original, on_chunk: Listener) -> Json:
        def tell(chunk: Chunk) -> None:
            if chunk.tool is not None or not original.is_responses:
                on_chunk(chunk)

        streamed, chunks = StreamedResponse(self._endpoint, tell), []
        counted: set[str] = set()
        try:
            await _watch(stream, original, counted)
            if original.body and "choices" in original.body:  # LiteLLM only pretends to stream.
                original.note(original.body)
            async for chunk in stream:
                chunks.append(chunk)
                document = chunk.model_dump(mode="json", warnings=False)
                for choice in document["choices"]:
                    _restore_ending(choice)
                streamed.add(document)
        except Exception:
            if not original.ended_badly:
                raise
        finally:
            await asyncio.shield(stream.aclose())
        response = streamed.whole()
        choice = response["choices"][0]
        # LiteLLM makes up a last chunk that says "stop" when a stream just ends.
        if not (told := stream.received_finish_reason or stream.intermittent_finish_reason):
            choice["finish_reason"] = None
        choice["native_finish_reason"] = told
        if chunks:
            merged = litellm.stream_chunk_builder(chunks).model_dump(mode="json", warnings=False)
            message = merged["choices"][0]["message"]
            choice["message"] |= {name: message.get(name) for name in _MERGED_BY_LITELLM}
            _drop_blank_fields(choice["message"])
        response["usage"] |= dict.fromkeys(set(_COUNTS) - counted, 0)
        return response


async def _watch(stream: Any, original: Original, counted: set[str]) -> None:
    """Shows `original` each event before LiteLLM reads it, and notes which token counts the server gives."""
    await stream.fetch_stream()
    source, convert = stream.completion_stream, stream.chunk_creator
    parse = getattr(source, "chunk_parser", None)

    def chunk_parser(chunk: Any) -> Any:
        original.note(chunk)
        return parse(chunk)  # type: ignore[misc]

    def chunk_creator(chunk: Any) -> Any:
        if type(chunk).__module__.startswith("openai"):
            original.note(chunk)
            for delta in filter(None, (_member(choice, "delta") for choice in chunk.choices or ())):
                delta.content = delta.content and read_content(delta.content)[0]
        usage = _member(chunk, "usage")
        counted.update(count for count in _COUNTS if _member(usage, count))
        return convert(chunk=chunk)

    if parse:
        source.chunk_parser = chunk_parser
    stream.chunk_creator = chunk_creator
    stream.raise_on_model_repetition = lambda: None  # A list of zeros is a fair reply.


def _member(holder: Any, name: str) -> Any:
    return holder.get(name) if isinstance(holder, dict) else getattr(holder, name, None)


def _restore_ending(choice: Json) -> None:
    if native := (choice.get("provider_specific_fields") or {}).get("native_finish_reason"):
        choice["finish_reason"] = native


def _drop_blank_fields(message: Json) -> None:
    fields = message.get("provider_specific_fields") or {}
    message["provider_specific_fields"] = {key: value for key, value in fields.items() if value}
