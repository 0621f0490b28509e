"""A hosted embedding model. Its address, key, prices and errors are found as a chat model's are."""

import asyncio
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from surestep.adapters.models.remote import failures
from surestep.adapters.models.remote.bridge.library import import_litellm
from surestep.adapters.models.remote.credentials import account_headers
from surestep.adapters.models.remote.endpoint import find_endpoint, vendor_of
from surestep.adapters.models.remote.model import RemoteModel
from surestep.adapters.models.remote.prices import charged, count
from surestep.adapters.models.remote.replies import raise_reported_error
from surestep.adapters.models.remote.route import Route, Transport
from surestep.adapters.models.usage import with_token_counts
from surestep.adapters.secret_signs import is_secret_name
from surestep.model import Message, ModelReply, ModelRequest
from surestep.values import Json

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_OF_THE_SERVER = (
    "api_key",
    "api_version",
    "headers",
    "extra_headers",
    "organization",
    "project",
    "ssl_verify",
)


class RemoteEmbedder(RemoteModel):
    is_free = False

    def __init__(
        self, named: RemoteModel, beside: RemoteModel | None, timeout: float | None, tenant: str | None
    ) -> None:
        """With no address of its own, it is on the server of the model that it stands `beside`."""
        server = beside if beside and not named._api_base else named
        params = {key: server._params[key] for key in _OF_THE_SERVER if key in server._params}
        params |= named._params
        if "input_cost_per_token" in params:
            params.setdefault("output_cost_per_token", 0)
        super().__init__(
            named.name, server._api_base, params, server._api_base_from_env, frozenset(), named._env
        )
        self._timeout = timeout
        self._tenant = tenant

    async def identity(self) -> str:
        if vendor_of(self.name) is None:
            await import_litellm()
        # Tenants may share a key. A text that cost nothing would tell one what another has asked.
        return self._embedding_route.identity + (self._tenant or "")

    async def embed(self, texts: Sequence[str]) -> "tuple[NDArray[np.float32], ModelReply]":
        route = self._embedding_route
        if route.needs_litellm:
            await import_litellm()
        request = ModelRequest(
            tuple(Message("user", text) for text in texts), params=self._params, timeout=self._timeout
        )
        reply = await route.complete(request)
        if reply.native is None:
            raise failures.unreadable(route.endpoint, f"it refused a text. {reply.text}")
        return await asyncio.to_thread(route.vectors_in, reply, len(texts))

    @cached_property
    def _embedding_route(self) -> "EmbeddingRoute":
        endpoint = find_endpoint(self.name, self._api_base, self._api_base_from_env, self._params, self._env)
        return EmbeddingRoute(endpoint, self._params, self._optional)

    def _find_route(self) -> Route:
        return self._embedding_route


class EmbeddingRoute(Route):
    """A request's messages are the texts, and a reply's `native` has their vectors."""

    expected = "a list of embeddings"

    @cached_property
    def identity(self) -> str:
        endpoint = self.endpoint
        # Where LiteLLM signs in by itself, any of these may be the account.
        account = self._key or {name: value for name, value in endpoint.env.items() if is_secret_name(name)}
        settings = {key: value for key, value in self._settings.items() if not _only_counts(key)}
        headers = account_headers(endpoint, self._settings)
        who = [endpoint.provider, endpoint.model, endpoint.api_base, account, headers, settings]
        return json.dumps(who, sort_keys=True)

    def transport(self, has_tools: bool) -> Transport:
        if self._key is None or self.needs_litellm:
            from surestep.adapters.models.remote.bridge.embeddings import LiteLLMEmbeddings

            return LiteLLMEmbeddings(self.endpoint, self._settings, self._key)
        from surestep.adapters.models.remote.direct.embeddings import DirectEmbeddings

        return DirectEmbeddings(self.endpoint, self._settings, self._key)

    def vectors_in(self, reply: ModelReply, wanted: int) -> "tuple[NDArray[np.float32], ModelReply]":
        import numpy as np

        try:
            vectors = np.array(reply.native, np.float32)
        except (ValueError, TypeError):
            vectors = np.zeros(0, np.float32)
        if vectors.ndim != 2 or len(vectors) != wanted or not vectors.size or not np.isfinite(vectors).all():
            raise failures.unreadable(
                self.endpoint, f"it is not a list of numbers for each of {wanted} texts."
            )
        return vectors, replace(reply, native=None)

    def _reply_to(self, request: ModelRequest, response: Mapping[str, Json]) -> ModelReply:
        raise_reported_error(response)
        items = sorted(response["data"], key=lambda item: item.get("index") or 0)
        usage = response.get("usage") or {}
        counted = count(usage.get("prompt_tokens") or usage.get("total_tokens"))
        tokens = counted or with_token_counts(ModelReply(), request).input_tokens
        reply = ModelReply(input_tokens=tokens, estimated=not counted, native=[i["embedding"] for i in items])
        if not self._has_own_prices and (cost := charged(usage)) is not None:
            return replace(reply, cost=cost)
        if not self.endpoint.capabilities.priced:
            return reply
        cost = self._prices.of_tokens(tokens, 0, {}, None)
        return replace(reply, cost=cost) if counted else replace(reply, estimated_cost=cost)


def _only_counts(param: str) -> bool:
    return "cost" in param or param == "timeout"
