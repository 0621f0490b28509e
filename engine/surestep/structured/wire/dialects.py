"""What each provider takes in a schema, and which provider a model id means."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal


class UnsupportedSchemaError(Exception):
    """A schema that a dialect cannot say without changing its meaning. Its text is the reason."""


@dataclass(frozen=True, eq=False)
class Dialect:
    keywords: frozenset[str]
    """The bounds that it takes. The others are dropped."""
    formats: frozenset[str] = frozenset()
    enforced: bool = True
    """False for a tool's parameters, which only inform the model: nothing there needs closing or dropping."""
    all_required: bool = False
    object_root: bool = False
    maps: bool = False
    untyped: bool = False
    tuples: bool = False
    boolean_enums: bool = True
    recursion: Literal["yes", "optional", "no"] = "no"
    """`optional`: only by way of a property that is not required."""
    limits: Mapping[str, float] = field(default_factory=dict)
    depth: float = math.inf


_RANGE = frozenset({"minimum", "maximum"})
_NUMBER = _RANGE | {"exclusiveMinimum", "exclusiveMaximum"}
_COUNT = frozenset({"minItems", "maxItems"})
_LENGTH = frozenset({"minLength", "maxLength"})
_TIMES = frozenset({"date", "time", "date-time"})
_FORMATS = _TIMES | {"duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

DIALECTS = {
    "openai": Dialect(
        _NUMBER | _COUNT | {"multipleOf", "pattern"},
        _FORMATS,
        all_required=True,
        object_root=True,
        recursion="yes",
        limits={"properties": 5000, "enum values": 1000, "characters in names and enum values": 120_000},
        depth=10,
    ),
    "anthropic": Dialect(
        frozenset({"pattern"}), _FORMATS | {"uri"}, limits={"optional fields": 24, "unions": 16}
    ),
    # Several `maxItems` multiply the states of Gemini's grammar, until it answers 400.
    "gemini": Dialect(
        _RANGE | {"minItems"},
        _TIMES,
        maps=True,
        untyped=True,
        tuples=True,
        boolean_enums=False,
        recursion="optional",
    ),
    # Ollama, llama.cpp and vLLM. Their grammars differ on patterns, and spell a long length out rule by rule.
    "served": Dialect(_RANGE | _COUNT, _TIMES | {"uuid"}, maps=True, recursion="yes"),
    "local": Dialect(
        _NUMBER | _COUNT | _LENGTH | {"pattern"},
        _FORMATS,
        maps=True,
        untyped=True,
        tuples=True,
        recursion="yes",
    ),
}

ANY_TOOL = Dialect(
    _NUMBER
    | _COUNT
    | _LENGTH
    | {"multipleOf", "pattern", "format", "uniqueItems", "minProperties", "maxProperties"},
    enforced=False,
    object_root=True,
    maps=True,
    untyped=True,
    recursion="yes",
)
GEMINI_TOOL = replace(ANY_TOOL, maps=False, untyped=False, recursion="no")
"""What is left of a tool's parameters once LiteLLM has rewritten them for Gemini."""

_BY_PROVIDER = {
    "openai": "openai",
    "azure": "openai",
    "anthropic": "anthropic",
    "bedrock": "anthropic",
    "bedrock_converse": "anthropic",
    "gemini": "gemini",
    "ollama": "served",
    "ollama_chat": "served",
    "hosted_vllm": "served",
    "llamafile": "served",
    "lm_studio": "served",
    "local": "local",
}
_RESELLERS = frozenset({"", "vertex_ai", "vertex_ai_beta", "azure_ai", "openrouter"})
_BY_FAMILY = {
    "anthropic": re.compile(r"\bclaude-"),
    "gemini": re.compile(r"\bgemini-"),
    "openai": re.compile(r"(^|[/:])(gpt-|chatgpt-|o\d)"),
}


def dialect_of(model_id: str) -> str | None:
    provider, _, name = model_id.partition("/") if "/" in model_id else ("", "", model_id)
    if provider in _RESELLERS:
        return next((dialect for dialect, family in _BY_FAMILY.items() if family.search(name)), None)
    return _BY_PROVIDER.get(provider)
