import json
from collections.abc import Mapping
from functools import lru_cache

from surestep.adapters.environment import Environment
from surestep.adapters.models.remote.bridge.library import import_litellm
from surestep.adapters.models.remote.endpoint import find_endpoint, vendor_of
from surestep.adapters.models.remote.route import Route
from surestep.errors import ModelError
from surestep.model import Capabilities, ModelReply, ModelRequest
from surestep.values import Json


class RemoteModel:
    def __init__(
        self,
        model_id: str,
        api_base: str | None,
        params: Mapping[str, Json],
        api_base_from_env: bool,
        optional: frozenset[str],
        env: Environment,
    ) -> None:
        self.name = model_id
        self._api_base = api_base
        self._params = params
        self._api_base_from_env = api_base_from_env
        self._optional = optional
        self._env = env
        self._route: Route | None = None

    @property
    def capabilities(self) -> Capabilities:
        try:
            return self._find_route().capabilities
        except ModelError:
            return Capabilities(logprobs=True)  # `complete` says what is wrong with the id.

    @property
    def is_shareable(self) -> bool:
        """Whether its settings and the environment say it all. LiteLLM has settings of its own."""
        return vendor_of(self.name) is not None

    async def prepare(self) -> None:
        try:
            if vendor_of(self.name) is None or self._find_route().needs_litellm:
                await import_litellm()
            self._find_route().transport(has_tools=False)
        except ModelError:
            pass  # `complete` raises it again, as the failure of a call.

    async def complete(self, request: ModelRequest) -> ModelReply:
        if self._route is None:
            await self.prepare()
        params = request.params
        route = (
            self._find_route()
            if params is self._params or params == self._params
            else self._route_for(params)
        )
        return await route.complete(request)

    def price_of(self, input_tokens: int, output_tokens: int) -> float:
        return self._find_route().price_of(input_tokens, output_tokens)

    def _find_route(self) -> Route:
        if self._route is None:
            self._route = self._route_for(self._params)
        return self._route

    def _route_for(self, params: Mapping[str, Json]) -> Route:
        where = self.name, self._api_base, self._api_base_from_env
        if vendor := vendor_of(self.name):
            values = tuple(map(self._env.get, vendor.variables))
            written = json.dumps(dict(params)) if params else "{}"
            return _shared_route(where, written, self._optional, vendor.variables, values, type(self._env))
        return Route(find_endpoint(*where, params, self._env), params, self._optional)


@lru_cache(maxsize=256)
def _shared_route(
    where: tuple[str, str | None, bool],
    params_as_json: str,
    optional: frozenset[str],
    variables: tuple[str, ...],
    values: tuple[str | None, ...],
    kind: type[Environment],
) -> Route:
    params = json.loads(params_as_json)
    env = kind({name: value for name, value in zip(variables, values, strict=True) if value})
    return Route(find_endpoint(*where, params, env), params, optional)
