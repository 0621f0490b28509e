"""Which of a step's `params` a model is given, on either transport."""

import re
from collections.abc import Mapping

from surestep.adapters.models.remote.bridge.library import load_litellm
from surestep.adapters.models.remote.endpoint import Endpoint
from surestep.adapters.models.remote.vendors import OLLAMA, UNCOMMON
from surestep.spec.params import PORTABLE, describes_one_model, objection_to
from surestep.values import Json

_SAMPLING = ("temperature", "top_p", "top_k", "presence_penalty", "frequency_penalty")
_OPENAI_REASONER = re.compile(r"(o\d|gpt-([5-9]|\d\d)(?!\d*-turbo)(?!.*-chat))")
_BRIDGED_WITH_LOGPROBS = ("azure", "custom_openai", "fireworks_ai", "huggingface", "openai_like", "xai")
_WITHOUT_LOGPROBS = re.compile(r"(^|/)(claude-|deepseek-reasoner)")
_NOT_FOR_THE_SERVER = re.compile(
    r"api_key|(extra_)?headers|extra_body|organization|project|ssl_verify|api_version|metadata|tags|[rt]p[md]"
    r"|(additional_)?drop_params|allowed_openai_params|(force|stream)_timeout|max_(budget|parallel_requests)"
    r"|use_chat_completions_api"
)
_FOR_LITELLM = re.compile(
    r"(oauth|openai_identity|openai_service_account|token_exchange)_\w+|reasoning_summary|data_residency"
    r"|ensure_alternating_roles|(user|assistant)_continue_message|supports_system_message|custom_prompt_dict"
    r"|cache_control_injection_points|enable_(prompt_caching|json_schema_validation)|guardrails|extra_query"
    r"|merge_reasoning_content_in_choices|provider_specific_header|tiered_pricing"
)
"""Params that ask LiteLLM itself to do something."""


def settings_for(endpoint: Endpoint, params: Mapping[str, Json], optional: frozenset[str]) -> dict[str, Json]:
    """`optional` names those that are left out if the model does not have them."""
    settings = {key: value for key, value in params.items() if not objection_to(key)}
    if isinstance(body := settings.get("extra_body"), dict):
        settings["extra_body"] = {k: v for k, v in body.items() if not objection_to(k, in_extra_body=True)}
    if endpoint.vendor and settings.get("drop_params"):
        optional |= PORTABLE - UNCOMMON
    unwanted = _lacking(endpoint, optional & settings.keys())
    if _has_fixed_sampling(endpoint, settings):
        unwanted |= set(_SAMPLING).difference(settings.get("allowed_openai_params") or ())
    return {key: value for key, value in settings.items() if key not in unwanted}


def sent_as_is(settings: Mapping[str, Json]) -> dict[str, Json]:
    """Those that belong in the body of a request."""
    dropped = settings.get("additional_drop_params") or ()
    return {
        name: value
        for name, value in settings.items()
        if value is not None
        and not (name in dropped or describes_one_model(name))
        and not (_NOT_FOR_THE_SERVER.fullmatch(name) or _FOR_LITELLM.fullmatch(name))
    }


def needs_litellm(endpoint: Endpoint, settings: Mapping[str, Json], has_tools: bool) -> bool:
    if not endpoint.vendor or endpoint.provider == OLLAMA:
        return not endpoint.vendor
    if any(map(_FOR_LITELLM.fullmatch, settings)):
        return True
    # The rest need OpenAI's Responses.
    if endpoint.speaks_responses:
        return True
    if not is_openai_reasoner(endpoint):
        return False
    effort = settings.get("reasoning_effort")
    if isinstance(effort, dict) or ("web_search_options" in settings and "search" not in endpoint.model):
        return True
    # From GPT-5.4 on, Chat Completions refuses tools beside reasoning.
    version = re.match(r"gpt-(\d+)(?:\.(\d+))?", endpoint.base_model)
    reasons = (effort or endpoint.row.get("default_reasoning_effort")) != "none"
    return bool(has_tools and reasons and version and (int(version[1]), int(version[2] or 0)) >= (5, 4))


def is_openai_reasoner(endpoint: Endpoint) -> bool:
    # An unknown name on another server may be anybody's model.
    is_theirs = endpoint.provider == "azure" or (
        endpoint.provider == "openai" and (endpoint.row or not endpoint.api_base)
    )
    return bool(is_theirs and _OPENAI_REASONER.match(endpoint.base_model))


def gives_logprobs(endpoint: Endpoint, settings: Mapping[str, Json]) -> bool:
    """Hopeful of any server that speaks Chat Completions, unless `logprobs` in `params` says otherwise."""
    if isinstance(settings.get("logprobs"), bool):
        return bool(settings["logprobs"])
    if endpoint.provider == "groq" or not (endpoint.vendor or endpoint.provider in _BRIDGED_WITH_LOGPROBS):
        return False
    if endpoint.speaks_responses:
        return False
    return not (_WITHOUT_LOGPROBS.search(endpoint.base_model) or _has_fixed_sampling(endpoint, settings))


def _lacking(endpoint: Endpoint, names: frozenset[str]) -> set[str]:
    if not names:
        return set()
    if not endpoint.vendor:
        supported = load_litellm().get_supported_openai_params(endpoint.model, endpoint.provider)
        return set(names.difference(supported or ()))
    lacks = set(endpoint.vendor.lacks)
    is_served = endpoint.api_base or endpoint.capabilities.dialect == "served"
    if not endpoint.row.get("supports_reasoning") and (endpoint.row or not is_served):
        lacks.add("reasoning_effort")
    if is_openai_reasoner(endpoint):
        lacks |= {"stop", "presence_penalty", "frequency_penalty"}
    return lacks & names


def _has_fixed_sampling(endpoint: Endpoint, settings: Mapping[str, Json]) -> bool:
    """Such a model answers 400 to a temperature, so a workflow's `temperature: 0` could never run on it."""
    effort = settings.get("reasoning_effort")
    effort = effort.get("effort") if isinstance(effort, dict) else effort
    if is_openai_reasoner(endpoint):
        return bool((effort or endpoint.row.get("default_reasoning_effort")) != "none")
    if "claude" in endpoint.base_model and not endpoint.vendor:
        thinking = settings.get("thinking")
        if effort not in (None, "none") or (
            isinstance(thinking, dict) and thinking.get("type") != "disabled"
        ):
            return True
    return endpoint.row.get("supports_sampling_params") is False
