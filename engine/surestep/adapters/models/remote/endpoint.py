"""What a model id means, and what that model can do. Nothing here contacts a server."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from urllib.parse import urlsplit

from surestep.adapters.addresses import address_variables, origin_of
from surestep.adapters.models.remote.bridge.library import load_litellm
from surestep.adapters.models.remote.catalog import Row, catalog_row
from surestep.adapters.models.remote.vendors import OLLAMA, VENDORS, Vendor
from surestep.errors import ModelError
from surestep.model import Capabilities
from surestep.spec.params import PRICES
from surestep.structured.wire import dialect_of
from surestep.values import Json


@dataclass(frozen=True, slots=True)
class Endpoint:
    id: str
    """As the user wrote it."""
    provider: str
    model: str
    base_model: str
    """The model behind a deployment's name, or else `model`."""
    vendor: Vendor | None
    """None where only LiteLLM knows the provider."""
    api_base: str | None
    api_base_from_env: bool
    env: Mapping[str, str]
    row: Row
    capabilities: Capabilities
    marks_prefix: bool
    """Whether it caches only a prefix that the request marks."""

    @property
    def speaker(self) -> str:
        """Models with the same speaker understand each other's thinking blocks and call ids."""
        return f"{self.provider}:{self.capabilities.dialect}"

    @property
    def speaks_responses(self) -> bool:
        """Whether it has only OpenAI's Responses, and not Chat Completions."""
        return self.model.startswith("responses/") or self.row.get("mode") == "responses"

    @property
    def server(self) -> str:
        """For messages: without a password, path or query, which may be a secret."""
        if not self.api_base:
            return "Ollama" if self.provider == OLLAMA else f"the {self.provider} API"
        return f"the server at {urlsplit(self.api_base).netloc.rpartition('@')[2]}"


@lru_cache(maxsize=256)
def vendor_of(model_id: str) -> Vendor | None:
    return VENDORS.get(_split_known(model_id)[0])


def find_endpoint(
    model_id: str, api_base: str | None, from_env: bool, params: Mapping[str, Json], env: Mapping[str, str]
) -> Endpoint:
    provider, model = _split_known(model_id)
    vendor = VENDORS.get(provider)
    if not (vendor and model):
        provider, model = _split_by_litellm(model_id)
        vendor = None
    if api_base and not origin_of(api_base):
        raise ModelError(
            f"The api_base of {model_id} must be an http:// or https:// URL, with no password in it.",
            "bad_request",
        )
    base = api_base or _address_in(env, provider, strict=vendor is not None)
    look_up = catalog_row if vendor else load_litellm().model_cost.get
    base_model = str(params.get("base_model") or model).removeprefix(f"{provider}/")
    base_model = base_model.removeprefix("responses/")
    row = _row(look_up, provider, base_model)
    if not row and params.get("base_model"):
        row = look_up(base_model) or _row(look_up, provider, model)
    capabilities = _capabilities(provider, model, row, params)
    return Endpoint(
        *(model_id, provider, model, base_model, vendor, base, from_env or not api_base, env, row),
        *(capabilities, _marks_prefix(provider, base_model, row, params)),
    )


def states_prices(params: Mapping[str, Json]) -> bool:
    return all(params.get(key) is not None for key in PRICES)


def _marks_prefix(provider: str, model: str, row: Row, params: Mapping[str, Json]) -> bool:
    if not params.keys().isdisjoint(("cache_control_injection_points", "enable_prompt_caching")):
        return False  # The workflow places the marks, of which a request may have only four.
    if "claude" not in model.lower():
        return False
    # The clouds refuse a mark for a model that has no cache.
    return provider in ("anthropic", "openrouter") or (
        not VENDORS.get(provider) and bool(row.get("supports_prompt_caching"))
    )


def _split_known(model_id: str) -> tuple[str, str]:
    provider, slash, model = model_id.partition("/")
    if not slash:
        return "openai" if catalog_row(model_id).get("litellm_provider") == "openai" else "", model_id
    # LiteLLM's `ollama/` is the raw completion API, which has no tools and reports a cut-off as a normal end.
    return OLLAMA if provider == "ollama" else provider, model


def _split_by_litellm(model_id: str) -> tuple[str, str]:
    litellm = load_litellm()
    providers = [provider.value for provider in litellm.provider_list]
    provider, _, model = model_id.partition("/")
    if provider in providers and model:
        return provider, model
    if "/" not in model_id:
        try:
            model, provider, *_ = litellm.get_llm_provider(model_id)
            return provider, model
        except litellm.BadRequestError:
            pass
    near = get_close_matches(provider.lower(), [*providers, "local"], n=1, cutoff=0.75) if model else []
    advice = (
        f"did you mean {near[0]}/{model}?"
        if near
        else "write it as PROVIDER/MODEL, such as openai/gpt-4o-mini, ollama_chat/llama3.2 or local/HUB_ID."
    )
    raise ModelError(f"The model id {model_id!r} names no known provider: {advice}", "bad_request")


def _address_in(env: Mapping[str, str], provider: str, strict: bool) -> str | None:
    """Unless `strict`, an address in another form is left for LiteLLM to read."""
    for name in address_variables(provider):
        if address := env.get(name, "").strip():
            if origin_of(re.sub(r"(?<=://)[^/]*@", "", address, count=1) if strict else address):
                return address
            if strict:
                raise ModelError(f"{name} must be an http:// or https:// URL.", "bad_request")
            break
    return None


def _row(look_up: Callable[[str], Row | None], provider: str, model: str) -> Row:
    if row := look_up(f"{provider}/{model}"):
        return row
    row = look_up(model) or {}
    return row if row.get("litellm_provider", "").startswith(provider) else {}


def _capabilities(
    provider: str, model: str, row: Mapping[str, Json], params: Mapping[str, Json]
) -> Capabilities:
    """Hopeful where LiteLLM's table is silent: a refusal costs one call, and then the run steps down."""
    dialect = dialect_of(f"{provider}/{model}")
    if dialect is None and row.get("supports_response_schema"):
        dialect = "openai"
    # A server that enforces a schema by grammar leaves no way to call a tool, and says nothing.
    schema_with_tools = {
        "openai": provider in ("openai", "azure") and bool(row.get("supports_response_schema")),
        "anthropic": bool(row.get("supports_native_structured_output")),
        "gemini": bool(re.search(r"gemini-([3-9]|\d\d)", model)),
    }
    return Capabilities(
        dialect=dialect,
        tools=row.get("supports_function_calling") is not False,
        schema_with_tools=schema_with_tools.get(dialect or "", False),
        priced=states_prices(params) or any(row.get(key) for key in (*PRICES, "tiered_pricing")),
    )
