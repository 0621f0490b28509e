"""The providers that Surestep speaks to itself. Their schema dialects are in `structured.wire`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from surestep.adapters.addresses import address_variables

OLLAMA = "ollama_chat"
OPENAI_ACCOUNT = {
    "OpenAI-Organization": ("organization", "OPENAI_ORGANIZATION", "OPENAI_ORG_ID"),
    "OpenAI-Project": ("project", "OPENAI_PROJECT", "OPENAI_PROJECT_ID"),
}
"""A header, the param that sets it, and the variables that do."""

UNCOMMON = frozenset({"top_k", "min_p", "repetition_penalty"})
"""The portable params that Chat Completions itself does not have."""
_PENALTIES = frozenset({"presence_penalty", "frequency_penalty"})
_MAX_TOKENS = {"max_completion_tokens": "max_tokens"}


@dataclass(frozen=True, eq=False)
class Vendor:
    stem: str
    """How its variables start: the key is in STEM_API_KEY."""
    address: str | None
    """None for a server that users run at an address of their own."""
    other_variables: tuple[str, ...] = ()
    lacks: frozenset[str] = UNCOMMON
    """The portable params that are not carried over to it from another provider's model."""
    renames: Mapping[str, str] = field(default_factory=dict)
    reasoning_field: str | None = None
    """Where it takes a turn's reasoning back. None for the field that it came in."""
    streams_schemas: bool = True
    defaults: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """All that a call reads of the environment, apart from proxies and certificates."""
        return (f"{self.stem}_API_KEY", *address_variables(self.stem), *self.other_variables)


VENDORS = {
    "openai": Vendor(
        "OPENAI",
        "https://api.openai.com/v1",
        ("OPENAI_IDENTITY_PROVIDER_ID", *(name for _, *names in OPENAI_ACCOUNT.values() for name in names)),
    ),
    OLLAMA: Vendor(
        "OLLAMA",
        "http://localhost:11434",
        ("OLLAMA_HOST",),
        frozenset(),
        dict.fromkeys(("max_tokens", "max_completion_tokens"), "num_predict")
        | {"repetition_penalty": "repeat_penalty"},
        "thinking",
    ),
    "hosted_vllm": Vendor("HOSTED_VLLM", None),
    "lm_studio": Vendor("LM_STUDIO", None, renames=_MAX_TOKENS),
    "llamafile": Vendor("LLAMAFILE", "http://127.0.0.1:8080/v1"),
    "litellm_proxy": Vendor("LITELLM_PROXY", None),
    "openrouter": Vendor(
        "OPENROUTER",
        "https://openrouter.ai/api/v1",
        ("OR_API_KEY",),
        reasoning_field="reasoning",
        defaults={"usage": {"include": True}},
    ),
    "deepseek": Vendor(
        "DEEPSEEK", "https://api.deepseek.com/beta", renames=_MAX_TOKENS, reasoning_field="reasoning_content"
    ),
    "groq": Vendor(
        "GROQ", "https://api.groq.com/openai/v1", reasoning_field="reasoning", streams_schemas=False
    ),
    "cerebras": Vendor(
        "CEREBRAS", "https://api.cerebras.ai/v1", lacks=UNCOMMON | _PENALTIES, reasoning_field="reasoning"
    ),
    "sambanova": Vendor(
        "SAMBANOVA",
        "https://api.sambanova.ai/v1",
        lacks=UNCOMMON - {"top_k"} | _PENALTIES | {"seed"},
        renames=_MAX_TOKENS,
    ),
    "together_ai": Vendor(
        "TOGETHER_AI",
        "https://api.together.ai/v1",
        ("TOGETHERAI_API_KEY", "TOGETHER_API_KEY", "TOGETHER_AI_TOKEN"),
        renames=_MAX_TOKENS,
    ),
    "nebius": Vendor("NEBIUS", "https://api.studio.nebius.ai/v1", renames=_MAX_TOKENS),
}
