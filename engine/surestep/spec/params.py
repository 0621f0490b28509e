"""What the keys of a model's `params` mean, for the loader, the checker and the adapters alike."""

import re

ENGINE_PARAMS = {
    "model": "Use `model`, beside `params`.",
    "messages": "Use `prompt` and `system`.",
    "n": "A step reads one reply: use `each` for several.",
    **dict.fromkeys(("api_base", "base_url"), "Use `api_base`, beside `params`."),
    **dict.fromkeys(("stream", "stream_options"), "Text for people is streamed without it: see `answer`."),
    **dict.fromkeys(("tools", "tool_choice", "functions", "function_call"), "Use the step's `tools`."),
    "response_format": "Use `output` and `mode`.",
    **dict.fromkeys(("num_retries", "max_retries", "retry_policy"), "Use `retry`."),
    **dict.fromkeys(("fallbacks", "context_window_fallback_dict"), "Use `fallback`."),
    **dict.fromkeys(("timeout", "request_timeout"), "Use `timeout`, beside `params`."),
}
"""What Surestep sets itself, and what to write instead."""

_SWITCHES = {
    r"mock_\w+|network_mock|fake_stream|complete_response|stream_response": (
        "fakes the call. Script replies in a test file, or with `ScriptedModel`."
    ),
    r"custom_llm_provider|azure|deployment_id|use_litellm_proxy|model_(list|alias_map|config|group|info)"
    r"|\w+_router_\w+|routing_strategy|(a?text_|a)completion|client|shared_session|original_function"
    r"|(azure|aws_bedrock_runtime|aws_sts|token_exchange)_endpoint|sagemaker_base_url"
    r"|(oauth_token|gigachat_auth|anthropic_keycloak_token)_url|github_copilot_host": (
        "sends the call or its credentials elsewhere. Use `model` and `api_base`, beside `params`."
    ),
    r"cache|caching(_groups)?|(preset_)?cache_key|ttl|allowed_response_cache_overrides": (
        "answers from LiteLLM's cache, where a repair would get the rejected reply again. Leave it out."
    ),
    r"((success|failure)_)?callbacks?|logger_fn|verbose|no-log|turn_off_message_logging|proxy_server_request"
    r"|(langfuse|langsmith|arize|humanloop|posthog|mixpanel|newrelic|signoz|wandb|weave|dd|gcs)_\w+": (
        "controls LiteLLM's logging of prompts and replies. Use the run's events."
    ),
    r"\w+_fallbacks|retry_strategy|fastest_response|silent_model|max_agentic_loops|vector_store_ids": (
        "makes several requests of one call. Use `retry`, `fallback` or a tool."
    ),
    r"prompt_(id|label|variables|version|environment)|litellm_system_prompt": (
        "replaces the step's prompt. Use `prompt` and `system`."
    ),
    r"_\w+|litellm_\w+": "is internal to LiteLLM. Leave it out.",
}
_IN_EXTRA_BODY = re.compile(r"model|messages|n|stream|mock_\w+")

PORTABLE = frozenset(
    {"temperature", "top_p", "top_k", "min_p", "max_tokens", "max_completion_tokens", "stop", "seed"}
    | {"presence_penalty", "frequency_penalty", "repetition_penalty", "reasoning_effort"}
)
"""Settings that mean the same to every model that has them."""
PRICES = ("input_cost_per_token", "output_cost_per_token")


def objection_to(name: str, in_extra_body: bool = False) -> str | None:
    """Why this key is never sent, or None if it is."""
    if in_extra_body and not _IN_EXTRA_BODY.fullmatch(name):
        return None
    if advice := ENGINE_PARAMS.get(name):
        return f"Surestep sets `{name}` itself. {advice}"
    return next((f"`{name}` {harm}" for names, harm in _SWITCHES.items() if re.fullmatch(names, name)), None)


def describes_one_model(name: str) -> bool:
    """A price or an identity, which is wrong for any other model of the same provider."""
    return "cost" in name or name in ("tiered_pricing", "base_model", "model_id", "hf_model_name")
