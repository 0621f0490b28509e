import asyncio
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from surestep.adapters.models.relay import relay
from surestep.adapters.models.remote import failures
from surestep.adapters.models.remote.arguments import call_arguments
from surestep.adapters.models.remote.credentials import key_for
from surestep.adapters.models.remote.endpoint import OLLAMA, Endpoint, find_endpoint
from surestep.adapters.models.remote.library import load_litellm, submit
from surestep.adapters.models.remote.replies import (
    forget_counts,
    note_ollama_counts,
    read_response,
    read_stream,
)
from surestep.adapters.models.usage import with_token_counts
from surestep.errors import ModelError
from surestep.model import Capabilities, Chunk, ModelReply, ModelRequest
from surestep.spec.params import PRICES
from surestep.values import Json

DEFAULT_TIMEOUT = 300
"""Seconds for a whole reply, or between two chunks of a streamed one."""


class RemoteModel:
    def __init__(
        self,
        model_id: str,
        api_base: str | None,
        params: Mapping[str, Json],
        api_base_from_env: bool,
        optional: frozenset[str],
    ) -> None:
        self.name = model_id
        self._api_base = api_base
        self._params = params
        self._api_base_from_env = api_base_from_env
        self._optional = optional

    @cached_property
    def _endpoint(self) -> Endpoint:
        return find_endpoint(load_litellm(), self.name, self._api_base, self._api_base_from_env, self._params)

    @property
    def capabilities(self) -> Capabilities:
        try:
            return self._endpoint.capabilities
        except ModelError:
            return Capabilities()  # `complete` says what is wrong with the id.

    async def prepare(self) -> None:
        await asyncio.wrap_future(submit(self._import()))

    async def complete(self, request: ModelRequest) -> ModelReply:
        return await relay(lambda on_chunk: submit(self._complete(request, on_chunk)), request.on_chunk)

    async def _import(self) -> None:
        load_litellm()

    async def _complete(self, request: ModelRequest, on_chunk: Callable[[Chunk], None]) -> ModelReply:
        litellm, endpoint = load_litellm(), self._endpoint
        arguments = call_arguments(request, endpoint)
        arguments["timeout"] = request.timeout or request.params.get("timeout") or DEFAULT_TIMEOUT
        if not isinstance(arguments["timeout"], int | float):
            raise ModelError(f"The `timeout` in the params of {self.name} must be a number.", "bad_request")
        key = arguments["api_key"] = key_for(litellm, endpoint, arguments)
        if optional := self._optional & arguments.keys():
            supported = litellm.get_supported_openai_params(endpoint.model, endpoint.provider) or ()
            for name in optional.difference(supported):
                del arguments[name]
        unreported: set[str] = set()
        if endpoint.provider == OLLAMA and not request.on_chunk:
            arguments["logger_fn"] = partial(note_ollama_counts, unreported)
        try:
            async with asyncio.timeout(request.timeout if request.on_chunk else arguments["timeout"]):
                response = await litellm.acompletion(**arguments)
                if request.on_chunk:
                    response = await read_stream(litellm, response, endpoint, on_chunk)
            forget_counts(response, unreported)
            return self._priced(read_response(response, endpoint), request, getattr(response, "usage", None))
        except ModelError:
            raise
        except Exception as error:
            if failures.is_refusal(litellm, error):
                refusal = ModelReply(failures.detail(error, request.params), finish="refusal")
                return self._priced(refusal, request, None)
            failure = failures.explain(litellm, error, endpoint, request, key)
        # Outside the handler, so that no traceback shows LiteLLM's error, which may quote a key.
        raise failure

    def _priced(self, reply: ModelReply, request: ModelRequest, usage: Any) -> ModelReply:
        reply = with_token_counts(reply, request)
        if not self._endpoint.capabilities.priced:
            return reply
        if reply.estimated:
            return replace(reply, estimated_cost=self.price_of(reply.input_tokens, reply.output_tokens))
        return replace(reply, cost=self.price_of(reply.input_tokens, reply.output_tokens, usage))

    def price_of(self, input_tokens: int, output_tokens: int, usage: Any = None) -> float:
        """`usage` is LiteLLM's, which also tells how many tokens were cached."""
        own = {key: self._params[key] for key in PRICES if self._params.get(key) is not None}
        costs = load_litellm().cost_per_token(
            model=self._endpoint.model,
            custom_llm_provider=self._endpoint.provider,
            prompt_tokens=input_tokens,
            completion_tokens=output_tokens,
            usage_object=usage,
            custom_cost_per_token=own if len(own) == len(PRICES) else None,
        )
        return float(sum(costs))
