import asyncio
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from surestep.errors import ModelError
from surestep.models.relay import relay
from surestep.models.remote import failures
from surestep.models.remote.arguments import call_arguments
from surestep.models.remote.endpoint import Endpoint, find_endpoint
from surestep.models.remote.library import load_litellm, submit
from surestep.models.remote.replies import read_response, read_stream
from surestep.run.model import Capabilities, Chunk, ModelReply, ModelRequest
from surestep.values import Json

DEFAULT_TIMEOUT = 300
"""Seconds for a whole reply, or between two chunks of a streamed one."""


class RemoteModel:
    def __init__(self, model_id: str, api_base: str | None, params: Mapping[str, Json]) -> None:
        self.name = model_id
        self._api_base = api_base or params.get("api_base") or params.get("base_url")
        self._params = params

    @cached_property
    def _endpoint(self) -> Endpoint:
        return find_endpoint(load_litellm(), self.name, self._api_base, self._params)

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
        arguments["timeout"] = request.timeout or arguments.get("timeout") or DEFAULT_TIMEOUT
        if not isinstance(arguments["timeout"], int | float):
            raise ModelError(f"The `timeout` in the params of {self.name} must be a number.", "bad_request")
        self._sign_in(litellm, arguments)
        try:
            async with asyncio.timeout(request.timeout if request.on_chunk else arguments["timeout"]):
                response = await litellm.acompletion(**arguments)
                if request.on_chunk:
                    response = await read_stream(litellm, response, endpoint, on_chunk)
            return read_response(response, endpoint, self._cost(litellm, response))
        except ModelError:
            raise
        except Exception as error:
            if failures.is_refusal(litellm, error):
                return ModelReply(failures.detail(error, request.params), finish="refusal")
            failure = failures.explain(litellm, error, endpoint, request)
        # Outside the handler, so that no traceback shows LiteLLM's error, which may quote a key.
        raise failure

    def _sign_in(self, litellm: Any, arguments: dict[str, Json]) -> None:
        endpoint = self._endpoint
        if arguments.get("api_key") or not (name := endpoint.missing_key(litellm)):
            return
        if endpoint.api_base:
            arguments["api_key"] = "none"  # A server of one's own may need no key, but the client insists.
        elif not any(value for key, value in os.environ.items() if key.startswith(endpoint.provider.upper())):
            raise failures.missing_key_error(endpoint, name)

    def _cost(self, litellm: Any, response: Any) -> float | None:
        endpoint = self._endpoint
        if not endpoint.capabilities.priced:
            return None
        own = {key: value for key, value in self._params.items() if key.endswith("put_cost_per_token")}
        costs = litellm.cost_per_token(
            model=endpoint.model,
            custom_llm_provider=endpoint.provider,
            prompt_tokens=response.usage.prompt_tokens,
            completion_tokens=response.usage.completion_tokens,
            usage_object=response.usage,
            custom_cost_per_token=own if len(own) == 2 else None,
        )
        return float(sum(costs))
