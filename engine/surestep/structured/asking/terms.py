"""What is asked of a model, in no provider's form, and the plan by which it is asked."""

from dataclasses import dataclass
from typing import Literal

from surestep.model import Message, Profile
from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema


@dataclass(frozen=True, slots=True)
class OfferedTool:
    name: str
    description: str
    input: Schema
    output: Schema | None


@dataclass(frozen=True, slots=True)
class Plan:
    """How a model was asked, and so how its reply is to be read."""

    mode: Literal["text", "prompted", "schema", "tool"]
    dialect: str | None = None
    native_tools: bool = False
    require_tool: bool = False
    lowered: str | None = None
    """Why this is weaker than the mode that the step names."""
    profile: Profile = Profile()  # noqa: RUF009 - it is frozen
    logprobs: bool = False
    system_role: bool = True
    """False for a model that takes no system message, whose text then opens the first user turn."""


@dataclass(slots=True)
class Prompt:
    step: PromptStep
    step_name: str
    messages: tuple[Message, ...]
    prompt_index: int
    """Which message holds the step's `prompt`."""
    tools: tuple[OfferedTool, ...]
