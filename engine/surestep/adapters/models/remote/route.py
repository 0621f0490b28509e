"""All that a model id, its address and its params add up to. Runs share it, so a call works out nothing."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Protocol

from surestep.adapters.failures import BrokenReplyError
from surestep.adapters.models.remote import failures
from surestep.adapters.models.remote.bridge.library import load_litellm
from surestep.adapters.models.remote.credentials import key_for
from surestep.adapters.models.remote.endpoint import Endpoint, states_prices
from surestep.adapters.models.remote.prices import Prices, charged, price_of_searches
from surestep.adapters.models.remote.replies import read_response, tokens_of
from surestep.adapters.models.remote.settings import gives_logprobs, needs_litellm, settings_for
from surestep.adapters.models.usage import with_token_counts
from surestep.errors import ModelError
from surestep.model import ModelReply, ModelRequest
from surestep.values import Json

DEFAULT_TIMEOUT = 300
"""Seconds for a whole reply, or between two chunks of a streamed one."""


class Transport(Protocol):
    async def send(self, request: ModelRequest, timeout: float) -> Json:
        """The response in the form of Chat Completions. Raises `Rejected` for the provider's own error."""


class Route:
    expected = "a chat reply"

    def __init__(self, endpoint: Endpoint, params: Mapping[str, Json], optional: frozenset[str]) -> None:
        self.endpoint = endpoint
        self._params = params
        self._settings = settings_for(endpoint, params, optional)
        self.capabilities = replace(endpoint.capabilities, logprobs=gives_logprobs(endpoint, self._settings))
        self._transports: dict[bool, Transport] = {}
        self.needs_litellm = needs_litellm(endpoint, self._settings, has_tools=False)
        self._has_own_prices = states_prices(params)
        own = {key: value for key, value in params.items() if "cost" in key}
        self._prices = Prices(own if self._has_own_prices else endpoint.row)

    @cached_property
    def _key(self) -> str | None:
        return key_for(self.endpoint, self._settings)

    def transport(self, has_tools: bool) -> Transport:
        """Imports only the library that it needs."""
        if transport := self._transports.get(has_tools):
            return transport
        if self._key is None or needs_litellm(self.endpoint, self._settings, has_tools):
            from surestep.adapters.models.remote.bridge.transport import LiteLLMTransport

            transport = LiteLLMTransport(self.endpoint, self._settings, self._key)
        else:
            from surestep.adapters.models.remote.direct.transport import DirectTransport

            transport = DirectTransport(self.endpoint, self._settings, str(self._key))
        self._transports[has_tools] = transport
        return transport

    async def complete(self, request: ModelRequest) -> ModelReply:
        endpoint = self.endpoint
        timeout = request.timeout or self._params.get("timeout") or DEFAULT_TIMEOUT
        if not isinstance(timeout, int | float):
            raise ModelError(f"The `timeout` in the params of {endpoint.id} must be a number.", "bad_request")
        transport = self.transport(bool(request.tools))
        try:
            response = await transport.send(request, timeout)
            return self._reply_to(request, response)
        except failures.Rejected as rejected:
            if reply := failures.reply_in(rejected, endpoint, request):
                return self._billed(reply, request, {})
            failure = failures.explain(rejected, endpoint, request, self._key)
        except (ValueError, RecursionError):
            failure = failures.unreadable(endpoint, "it is not JSON. Check the api_base.")
        except (LookupError, TypeError, AttributeError):
            failure = failures.unreadable(endpoint, f"it is not {self.expected}. Check the api_base.")
        raise failure

    def price_of(self, read: int, written: int, usage: Json = None, tier: str | None = None) -> float:
        endpoint = self.endpoint
        if endpoint.vendor or self._has_own_prices:
            return self._prices.of_tokens(read, written, usage or {}, tier)
        # The clouds have rules of their own, such as regional surcharges.
        litellm = load_litellm()
        counts = {"prompt_tokens": read, "completion_tokens": written}
        # A `base_model` may be another provider's.
        seller = endpoint.row.get("litellm_provider", "")
        is_own = endpoint.base_model == endpoint.model or seller.startswith(endpoint.provider)
        costs = litellm.cost_per_token(
            model=endpoint.base_model,
            custom_llm_provider=endpoint.provider if is_own else seller,
            usage_object=litellm.Usage(**usage | counts | {"cost": None}) if usage else None,
            service_tier=tier,
            **counts,
        )
        return float(sum(costs))

    def _reply_to(self, request: ModelRequest, response: Json) -> ModelReply:
        try:
            return self._billed(read_response(response, self.endpoint, request), request, response)
        except ModelError as error:
            read, written = tokens_of(response)
            if not (read or written):
                raise
            counted = ModelReply(input_tokens=read, output_tokens=written)
            raise BrokenReplyError(str(error), self._billed(counted, request, response)) from None

    def _billed(self, reply: ModelReply, request: ModelRequest, response: Json) -> ModelReply:
        endpoint, usage = self.endpoint, response.get("usage") or {}
        reply = with_token_counts(reply, request)
        # Another gateway's `cost` may be in credits of its own, so prices in `params` come before it.
        if (cost := charged(usage)) is not None and (
            endpoint.provider == "openrouter" or not self._has_own_prices
        ):
            return replace(reply, cost=cost)
        if not endpoint.capabilities.priced:
            return reply
        tier = response.get("service_tier") or self._settings.get("service_tier")
        cost = self.price_of(reply.input_tokens, reply.output_tokens, usage, tier)
        if not self._has_own_prices:
            cost += price_of_searches(endpoint.row, endpoint.base_model, usage, self._settings)
        return replace(reply, estimated_cost=cost) if reply.estimated else replace(reply, cost=cost)
