"""What a model id means to LiteLLM, and what that model can do. Nothing here contacts a server."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any
from urllib.parse import urlsplit

from surestep.adapters.models.addresses import origin_of
from surestep.errors import ModelError
from surestep.model import Capabilities
from surestep.spec.params import PRICES
from surestep.structured.wire import dialect_of
from surestep.values import Json

OLLAMA = "ollama_chat"


@dataclass(frozen=True, slots=True)
class Endpoint:
    id: str
    """As the user wrote it."""
    provider: str
    model: str
    api_base: str | None
    api_base_from_env: bool
    capabilities: Capabilities

    @property
    def speaker(self) -> str:
        """Models with the same speaker understand each other's thinking blocks and call ids."""
        return f"{self.provider}:{self.capabilities.dialect}"

    @property
    def server(self) -> str:
        """For messages: without a path or query, which may be a secret."""
        if not self.api_base:
            return "Ollama" if self.provider == OLLAMA else f"the {self.provider} API"
        return f"the server at {urlsplit(self.api_base).netloc}"


def find_endpoint(
    litellm: Any, model_id: str, api_base: str | None, from_env: bool, params: Mapping[str, Json]
) -> Endpoint:
    provider, model = _split(litellm, model_id)
    prefix = provider.upper().removesuffix("_CHAT")
    if api_base and not origin_of(api_base):
        raise ModelError(
            f"The api_base of {model_id} must be an http:// or https:// URL, with no password in it.",
            "bad_request",
        )
    if provider == OLLAMA:
        # LiteLLM asks Ollama's default address about any model that its table lacks, whatever the api_base.
        litellm.model_cost.setdefault(f"{OLLAMA}/{model}", {"litellm_provider": "ollama", "mode": "chat"})
    row = litellm.model_cost.get(f"{provider}/{model}") or {}
    if not row and litellm.model_cost.get(model, {}).get("litellm_provider", "").startswith(provider):
        row = litellm.model_cost[model]
    base = api_base or os.environ.get(f"{prefix}_API_BASE") or os.environ.get(f"{prefix}_BASE_URL")
    base = base if base and origin_of(base) else None
    return Endpoint(
        model_id, provider, model, base, from_env or not api_base, _capabilities(provider, model, row, params)
    )


def _split(litellm: Any, model_id: str) -> tuple[str, str]:
    providers = [provider.value for provider in litellm.provider_list]
    provider, _, model = model_id.partition("/")
    if provider in providers and model:
        # `ollama/` uses the raw completion API, which has no tools and reports a cut-off as a normal end.
        return OLLAMA if provider == "ollama" else provider, model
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
        priced=all(params.get(key) is not None for key in PRICES)
        or any(row.get(key) for key in (*PRICES, "tiered_pricing")),
    )
