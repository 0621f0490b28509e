"""The port: all that the interpreter asks of the world, and all that the world can answer.

An effect's `key` is the same on every replay of a run. Keys and outcomes are stored, so they are a format.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from surestep.errors import ErrorKind
from surestep.interpreter.result import Waiting
from surestep.model import Chunk, Message, ModelReply
from surestep.spec.compiled import PromptStep, Tool
from surestep.spec.schema import Schema
from surestep.values import Json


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


@dataclass(slots=True)
class Preflight:
    """Is anything missing that the run will need? Gives `Returned` or `Failed`, and is never recorded."""

    key: str
    needs_prices: bool
    start: str | None = None
    """The step that a resumed run has reached. What lies behind it is not needed again."""


@dataclass(slots=True)
class ModelCall:
    """Gives `Replied` or `Failed`. The port picks the plan, because only it knows the model."""

    key: str
    step_name: str
    step: PromptStep
    choice: int
    """An index into `step.models`."""
    messages: tuple[Message, ...]
    prompt_index: int
    """Which message the instructions for the reply are added to."""
    tools: tuple[OfferedTool, ...] = ()
    refused: frozenset[str] = frozenset()
    on_chunk: Callable[[Chunk], None] | None = None


@dataclass(slots=True)
class ToolLookup:
    """Gives `Returned` with the source's own `description`, `input` and `output`, or `Failed`."""

    key: str
    tool: Tool


@dataclass(slots=True)
class ToolUse:
    """Gives `Returned` or `Failed`."""

    key: str
    step_name: str
    tool: Tool
    args: Json
    run: Mapping[str, str]
    timeout: float | None


@dataclass(slots=True)
class Wait:
    """Gives `Returned` with an answer, or `Unanswered`. It never blocks."""

    key: str
    waiting: Waiting


@dataclass(slots=True)
class ClockReading:
    """Gives `Returned` with an ISO date and time."""

    key: str


@dataclass(slots=True)
class Pause:
    """Gives `Returned` after the delay."""

    key: str
    seconds: float


Effect = Preflight | ModelCall | ToolLookup | ToolUse | Wait | ClockReading | Pause


@dataclass(slots=True)
class Returned:
    value: Json = None
    type: Literal["returned"] = "returned"


@dataclass(slots=True)
class Replied:
    model: str
    plan: Plan
    reply: ModelReply
    type: Literal["replied"] = "replied"


@dataclass(slots=True)
class Failed:
    kind: ErrorKind
    message: str
    retry_after: float | None = None
    model: str = ""
    plan: Plan | None = None
    """Set if a request was made."""
    refused: str | None = None
    """The feature that the provider refused, if a weaker plan does without it."""
    exception: str | None = None
    """The type of what a Python tool raised. `message` is then for the author's eyes only."""
    type: Literal["failed"] = "failed"


@dataclass(slots=True)
class Unanswered:
    reason: Literal["pending", "declined", "timeout"]
    type: Literal["unanswered"] = "unanswered"


Outcome = Returned | Replied | Failed | Unanswered


class Port(Protocol):
    async def perform(self, effect: Effect) -> Outcome: ...
