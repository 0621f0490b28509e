"""Which key goes with a call.

A credential from the environment goes only to its own vendor, or to an address that the environment names.
Left with no key, LiteLLM looks for one, other vendors' included, and sends it to any address. So it is always
given one, except where it signs in to a cloud at that cloud's own address.
A run with `env=` must bring its own way to sign in, or the cloud's library would use this machine's.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from surestep.adapters.addresses import origin_of
from surestep.adapters.environment import OwnEnvironment
from surestep.adapters.models.remote.bridge.isolation import confined_to
from surestep.adapters.models.remote.bridge.library import load_litellm
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.vendors import OPENAI_ACCOUNT
from surestep.errors import ModelError
from surestep.values import Json

NO_KEY = "none"
"""For a server that may need no key."""
HOW_TO_PASS_A_KEY = "pass a key with --api-key (`api_key=` in Python), or as `params.api_key`"

_KEYLESS = (
    *("ollama", "hosted_vllm", "vllm", "llamafile", "lm_studio", "docker_model_runner", "lemonade"),
    *("xinference", "oobabooga", "triton", "petals", "langgraph", "langflow", "a2a"),
)
_CLOUDS = {
    **dict.fromkeys(("bedrock", "watsonx", "databricks", "snowflake", "gigachat", "sap"), True),
    **dict.fromkeys(("sagemaker", "vertex_ai", "gdc", "oci"), False),
    **dict.fromkeys(("github_copilot", "chatgpt", "microsoft_365_copilot"), False),
}
"""Providers that sign in with this machine's own credentials, and whether a key takes their place."""
_AWS_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
_OWN_SIGN_INS: dict[str, tuple[tuple[str, ...], ...]] = {
    "bedrock": (_AWS_KEYS, ("AWS_BEARER_TOKEN_BEDROCK",)),
    "sagemaker": (_AWS_KEYS,),
    "vertex_ai": (("VERTEXAI_CREDENTIALS",), ("GOOGLE_APPLICATION_CREDENTIALS",), ("VERTEX_CREDENTIALS",)),
    "azure": (("AZURE_AD_TOKEN",), ("AZURE_TENANT_ID", "AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET")),
}
"""Sets of variables, or of params in lower case, with which a cloud's library looks no further."""
_SENT_BESIDE_A_KEY = {
    "azure": ("azure_ad_token", ("AZURE_AD_TOKEN", "AZURE_OPENAI_AD_TOKEN")),
    "watsonx": ("token", ("WATSONX_TOKEN", "WATSONX_ZENAPIKEY")),
}
"""A param, and the variables that LiteLLM fills it from even when it has a key."""
_OTHER_STEMS = {
    "azure": ("AZURE_OPENAI",),
    "gemini": ("GOOGLE", "PALM"),
    "bedrock": ("AWS_BEDROCK_RUNTIME",),
    "cohere": ("CO",),
    "openrouter": ("OR",),
    "huggingface": ("HF",),
    "volcengine": ("ARK",),
    "meta_llama": ("LLAMA",),
    "vercel_ai_gateway": ("VERCEL_OIDC",),
    "text-completion-openai": ("OPENAI",),
    "text-completion-codestral": ("CODESTRAL",),
    "text-completion-inception": ("INCEPTION",),
    "aiohttp_openai": ("OPENAI",),
    "custom_openai": ("OPENAI",),
}
"""How a provider's variables may start, besides with its name."""
_DOMAINS = {
    "openai": r"api\.openai\.com",
    "anthropic": r"api\.anthropic\.com",
    "gemini": r"generativelanguage\.googleapis\.com",
    "vertex_ai": r"([\w-]+-)?aiplatform(\.[\w-]+\.rep)?\.googleapis\.com",
    "azure": r"(openai|cognitiveservices|api\.cognitive|(services|models|inference)\.ai)"
    r"\.(azure\.(com|us|cn)|microsoft\.com)",
    "bedrock": r"bedrock[\w-]*\.[a-z]+(-[a-z]+)+-\d\.(vpce\.)?(amazonaws\.com|api\.aws)",
    "ollama": r"ollama\.com",
    "openrouter": r"openrouter\.ai",
    "mistral": r"mistral\.ai",
    "cohere": r"api\.cohere\.(ai|com)",
    "huggingface": r"huggingface\.(co|cloud)",
    "databricks": r"databricks\.com|azuredatabricks\.net",
    "watsonx": r"ml\.cloud\.ibm\.com",
    "snowflake": r"snowflakecomputing\.com",
    "dashscope": r"dashscope[\w-]*\.aliyuncs\.com",
    "moonshot": r"api\.moonshot\.(ai|cn)",
    "minimax": r"api\.(minimax\.io|minimaxi\.com)",
    "cloudflare": r"api\.cloudflare\.com",
}
"""A vendor's own hosts, with their subdomains, besides the one that LiteLLM has as its default."""


def key_for(endpoint: Endpoint, params: Mapping[str, Json]) -> str | None:
    """None leaves it to LiteLLM to sign in."""
    given: str | None = params.get("api_key") or None
    if not may_have_our_credentials(endpoint):
        _require_nothing_ambient(endpoint, params)
        if endpoint.provider == "azure" and not (given or params.get("azure_ad_token")):
            raise ModelError(missing_key(endpoint), "auth")
        return given or NO_KEY
    keys = _own_variables(endpoint, "APIKEY|APITOKEN|TOKEN|KEY")
    takes_a_key, is_own = _row(_CLOUDS, endpoint), isinstance(endpoint.env, OwnEnvironment)
    if is_own and takes_a_key is not None:
        if not (key := (given or next(keys, None)) if takes_a_key else None):
            _require_own_sign_in(endpoint, params)
        return key
    if given or takes_a_key is not None:
        return given
    if key := next(keys, None) or _defaults(endpoint)[0]:
        return key
    if is_own and endpoint.provider.startswith("azure"):
        _require_own_sign_in(endpoint, params)
    if endpoint.provider.startswith("azure") or _has_other_sign_in(endpoint):
        return None
    if endpoint.api_base or endpoint.provider.startswith(_KEYLESS):
        return NO_KEY
    raise ModelError(missing_key(endpoint), "auth")


def sign_in_params(endpoint: Endpoint) -> dict[str, str]:
    """LiteLLM keeps Google's tokens by this param, so runs that left it out would share them."""
    if not isinstance(endpoint.env, OwnEnvironment) or not endpoint.provider.startswith("vertex_ai"):
        return {}
    found = filter(None, (endpoint.env.get(name) for (name,) in _OWN_SIGN_INS["vertex_ai"]))
    return {"vertex_credentials": credentials} if (credentials := next(found, None)) else {}


def _require_own_sign_in(endpoint: Endpoint, params: Mapping[str, Json]) -> None:
    ways = _row(_OWN_SIGN_INS, endpoint) or ()
    if any(all(endpoint.env.get(name) or params.get(name.lower()) for name in way) for way in ways):
        return
    if endpoint.provider.startswith("azure") or (_row(_CLOUDS, endpoint) and not ways):
        raise ModelError(missing_key(endpoint), "auth")
    advice = f"Give {' and '.join(ways[0])} in `env=`" if ways else "Choose a provider that takes a key"
    raise ModelError(
        f"{endpoint.id} would sign in as this machine, which a run with `env=` never does. {advice}.", "auth"
    )


def account_headers(endpoint: Endpoint, params: Mapping[str, Json]) -> dict[str, str]:
    """OpenAI's organisation and project. Those from the environment go only where its key may."""
    if endpoint.provider != "openai" and _row(_OTHER_STEMS, endpoint) != ("OPENAI",):
        return {}
    env = endpoint.env if may_have_our_credentials(endpoint) else {}
    return {
        header: str(value)
        for header, (param, *variables) in OPENAI_ACCOUNT.items()
        if (value := params.get(param) or next(filter(None, map(env.get, variables)), None))
    }


def missing_key(endpoint: Endpoint) -> str:
    name = re.sub(r"\W", "_", endpoint.provider.removesuffix("_chat")).upper() + "_API_KEY"
    if may_have_our_credentials(endpoint):
        if isinstance(endpoint.env, OwnEnvironment):
            return f"{endpoint.id} needs a key: give {name} in `env=`. The process's own keys are not used."
        return (
            f"{endpoint.id} needs a key: set {name} in the environment or in .env for the command, "
            f"or {HOW_TO_PASS_A_KEY}."
        )
    return (
        f"{endpoint.id} needs a key for {endpoint.server}: {HOW_TO_PASS_A_KEY}. "
        f"{name} goes only to its own vendor, or to an address from the environment."
    )


def may_have_our_credentials(endpoint: Endpoint) -> bool:
    # Some providers take a URL in place of a model's name.
    in_name = re.search(r"https?://.*", endpoint.model)
    addresses = [in_name and in_name[0], None if endpoint.api_base_from_env else endpoint.api_base]
    return all(_is_known(endpoint, address) for address in addresses if address)


def _is_known(endpoint: Endpoint, address: str) -> bool:
    origin = origin_of(address)
    if origin is None:
        return False
    domains, parts = _row(_DOMAINS, endpoint), urlsplit(address)
    if domains and parts.scheme == "https" and re.fullmatch(rf"([\w-]+\.)*({domains})", parts.hostname or ""):
        return True
    named = [*_own_variables(endpoint, "APIBASE|BASEURL|ENDPOINT|URL|HOST"), _defaults(endpoint)[1]]
    return origin in map(origin_of, filter(None, named))


def _require_nothing_ambient(endpoint: Endpoint, params: Mapping[str, Json]) -> None:
    lead = f"{endpoint.id} would send credentials from the environment to {endpoint.server}"
    advice = 'name that address in the environment, as in `api_base: "{{ env.MODEL_SERVER }}"`'
    takes_a_key = _row(_CLOUDS, endpoint)
    if takes_a_key is not None and not (takes_a_key and params.get("api_key")):
        other_way = f", or {HOW_TO_PASS_A_KEY}" if takes_a_key else ""
        raise ModelError(f"{lead}: {advice}{other_way}.", "auth")
    param, variables = _row(_SENT_BESIDE_A_KEY, endpoint) or ("", ())
    for variable in filter(endpoint.env.get, () if params.get(param) else variables):
        raise ModelError(f"{lead}: {advice}, or unset {variable}.", "auth")


def _row(table: Mapping[str, Any], endpoint: Endpoint) -> Any:
    """A row also covers a provider's variants, such as `azure_ai`."""
    parent = re.sub(r"_(chat|text|beta|ai|nova|mantle|agent)$", "", endpoint.provider)
    return table.get(endpoint.provider, table.get(parent))


def _own_variables(endpoint: Endpoint, endings: str) -> Iterator[str]:
    """Values, the provider's own name first. Vendors differ on underscores, and on a closing `AI`."""
    own = re.sub(r"_(chat|text)$", "", endpoint.provider)
    names = {name.replace("_", ""): name for name in endpoint.env}
    for stem in (own, *(_row(_OTHER_STEMS, endpoint) or ())):
        stem = re.sub(r"[\W_]", "", stem).upper()
        spellings = [stem, stem + "AI", *([stem[:-2]] if own.endswith("_ai") else [])]
        for wanted in (spelling + ending for ending in endings.split("|") for spelling in spellings):
            if wanted in names and (value := endpoint.env[names[wanted]].strip()):
                yield value


def _defaults(endpoint: Endpoint) -> tuple[str | None, str | None]:
    """The key and the address that LiteLLM has for a vendor of OpenAI's API, under that vendor's names."""
    if endpoint.vendor:
        return None, None if endpoint.provider.startswith(_KEYLESS) else endpoint.vendor.address
    if _row(_CLOUDS, endpoint) is not None or endpoint.provider.startswith((*_KEYLESS, "azure")):
        return None, None
    litellm = load_litellm()
    try:
        with confined_to(endpoint.env):
            _, _, key, address = litellm.get_llm_provider(f"{endpoint.provider}/{endpoint.model}")
    except litellm.BadRequestError:
        return None, None
    return None if key == endpoint.env.get("OPENAI_API_KEY") else key, address


def _has_other_sign_in(endpoint: Endpoint) -> bool:
    """A bearer token or a workload identity, in place of a key."""
    starts = {"anthropic": ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_"), "openai": ("OPENAI_IDENTITY_",)}
    return any(name.startswith(starts.get(endpoint.provider, ())) for name in endpoint.env)
