"""What a workflow from `loads` may do. Each list names what is open, so whatever is added later is closed."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from surestep.expr.quota import Quota
from surestep.spec.format import Limits
from surestep.spec.keys import fields_of
from surestep.spec.params import PORTABLE
from surestep.values import shorten

Permission = Literal[
    "api_base", "command", "disk", "env", "http", "local", "mcp", "memory", "params", "providers", "python"
]

NOT_GIVEN = "is not among the files that came with this workflow."
"""The same whether or not the disk has it."""
CEILINGS: dict[str, Any] = {name: fields_of(Limits)[name].default for name in ("steps", "model_calls")} | {
    "seconds": 600
}
"""The workflow may only lower these. The caller's `limits` replace them."""
MAX_CALLS_AT_ONCE = 8
"""Under a caller's limit on tokens or cost."""
MAX_TASKS = 1_000
"""Side by side in one run. Past that, further items and branches take turns."""
QUOTA = 50_000_000
"""The units of all that a run makes, or that checking the workflow does. A unit is about ten bytes."""

_OPEN_KEYS = frozenset(
    """
    $schema version name description input output limits start steps use vars data profiles defaults tools
    model_calls tokens cost seconds file schema idempotent confirm timeout ok
    prompt set call ask read wait workflow parallel args each concurrency as carry rules check message
    model params fallback mode system max_turns repair retry attempts text example answer chat memory attach
    choices votes shots from count by embed narrow files
    routes when after goto with max end exit fail degrade on_error value skip
    """.split()  # noqa: SIM905
)
_GATED_KEYS: dict[str, Permission] = {
    "api_base": "api_base",
    "command": "command",
    "env": "command",
    "http": "http",
    "mcp": "mcp",
    "python": "python",
    "stdin": "command",
}
_OPEN_PARAMS = PORTABLE | {"enable_thinking", "logit_bias", "parallel_tool_calls", "thinking", "verbosity"}
_HOSTED = frozenset(
    {"anthropic", "cerebras", "cohere", "cohere_chat", "deepseek", "fireworks_ai", "gemini", "groq"}
    | {"mistral", "nebius", "openai", "openrouter", "perplexity", "sambanova", "together_ai", "xai"}
)
"""Providers with one public address, that sign in with a key and nothing else."""
_SERVED = frozenset({"hosted_vllm", "litellm_proxy", "llamafile", "lm_studio", "ollama", "ollama_chat"})
_PLAIN_ID = re.compile(r"\w[\w.:@+-]*(/\w[\w.:@+-]*)*", re.ASCII)
"""With no address in it, and nothing that leaves a URL's path."""


@dataclass(frozen=True, slots=True)
class Sandbox:
    """Each `objection_to_…` says why something is refused, or gives None."""

    allow: frozenset[str] = frozenset()

    def objection_to_key(self, key: str) -> str | None:
        needed = _GATED_KEYS.get(key)
        return None if key in _OPEN_KEYS or needed in self.allow else refusal(f"`{key}`", needed)

    def objection_to_param(self, name: str) -> str | None:
        needed: Permission = "api_base" if name == "api_key" else "params"
        if name in _OPEN_PARAMS or {needed, "params"} & self.allow:
            return None
        return refusal(f"The param `{shorten(name)}`", needed)

    def objection_to_model(self, model_id: str) -> str | None:
        """A name with no provider passes, since the caller may supply a model for it."""
        provider, slash, _ = model_id.partition("/")
        needed: Permission = "providers"
        if slash and provider == "local":
            needed = "local"
        elif not slash or "providers" in self.allow:
            return None
        elif _PLAIN_ID.fullmatch(model_id):
            if provider in _HOSTED:
                return None
            needed = "api_base" if provider in _SERVED else "providers"
        return None if needed in self.allow else refusal(f"The model `{shorten(model_id)}`", needed)


def refusal(what: str, needed: Permission | None) -> str:
    advice = f" The program that loads this workflow would have to allow `{needed}`." if needed else ""
    return f"{what} is not allowed here.{advice}"


def memory_bound(sandbox: Sandbox | None) -> Quota:
    return Quota(QUOTA if is_closed(sandbox, "memory") else None)


def is_closed(sandbox: Sandbox | None, permission: Permission) -> bool:
    return sandbox is not None and permission not in sandbox.allow
