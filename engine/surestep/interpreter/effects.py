"""The port: all that the interpreter asks of the world, and all that the world can answer.

An effect's `key` is the same on every replay of a run. Keys and outcomes are stored, so they are a format.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol

from surestep.errors import ErrorKind
from surestep.interpreter.keys import Key
from surestep.interpreter.result import Waiting, WaitKind
from surestep.model import Chunk, ModelReply
from surestep.spec.compiled import PromptStep, ReadStep, Tool
from surestep.spec.schema import Schema
from surestep.structured.asking.terms import Plan, Prompt
from surestep.values import Json


@dataclass(slots=True)
class Preflight:
    """Is anything missing that the run will need? Gives `Returned` or `Failed`, and is never recorded."""

    key: Key
    needs_prices: bool
    start: str | None = None
    """The step that a resumed run has reached. What lies behind it is not needed again."""
    wants_confidence: bool = False


@dataclass(slots=True)
class ModelCall(Prompt):
    """Gives `Replied` or `Failed`. The port picks the plan, because only it knows the model."""

    key: Key
    choice: int
    """An index into `step.models`."""
    refused: frozenset[str] = frozenset()
    on_chunk: Callable[[Chunk], None] | None = None
    model_scope: Mapping[str, Json] | None = None
    """The values of the run that `model` reads, if it reads any."""
    needs_price: bool = False
    """Set for such a model under a `cost` limit, since no preflight could look its price up."""
    wants_logprobs: bool = False
    vote: int | None = None
    """Which of several `votes` it is for."""


@dataclass(slots=True)
class ToolLookup:
    """Gives `Returned` with the source's own `description`, `input` and `output`, or `Failed`."""

    key: Key
    tool: Tool


@dataclass(slots=True)
class ToolUse:
    """Gives `Returned` or `Failed`."""

    key: Key
    step_name: str
    tool: Tool
    args: Json
    run: Mapping[str, str]
    timeout: float | None


@dataclass(slots=True)
class FileRead:
    """Gives `Returned` with the file's content, or `Failed`."""

    key: Key
    step_name: str
    step: ReadStep
    path: str


@dataclass(slots=True)
class ShotPick:
    """Gives `Failed`, or `Returned` with the `rows`, the nearest first, and what an embedding model `spent`.

    Without `rows`, it takes another request to that model. Rows that were weighed come with the labels'
    `support`, and with what `narrowing_of` makes of that.
    """

    key: Key
    step_name: str
    step: PromptStep
    text: str | None
    """What `by` gave."""
    pays: bool = False
    """Whether it may make one such request."""
    model_scope: Mapping[str, Json] | None = None
    weighs: bool = False
    """Whether `narrow` or `confidence` has a use for the labels' support."""
    columns: Mapping[str, Json] = field(default_factory=dict)
    """The run's own values for those that the step reads of a row."""
    hides_twins: bool = False
    """Whether rows with those values, or with `scored_input` as their input, are passed over."""
    scored_input: Json = None
    by_words: bool = False
    """Whether no embedding model may be used."""


@dataclass(slots=True)
class Question:
    key: Key
    kind: WaitKind
    text: str
    schema: Schema | None
    request: str
    """The digest of what an answer is given to."""
    deadline: datetime | None = None
    call: tuple[Tool, Json] | None = None
    """The tool and the arguments that it is about."""


@dataclass(slots=True)
class Wait:
    """Gives `Returned` with an answer, or `Unanswered`. It never blocks."""

    key: Key
    waiting: Waiting


@dataclass(slots=True)
class ClockReading:
    """Gives `Returned` with an ISO date and time."""

    key: Key


@dataclass(slots=True)
class Pause:
    """Gives `Returned` after the delay."""

    key: Key
    seconds: float


Effect = Preflight | ModelCall | ToolLookup | ToolUse | FileRead | ShotPick | Wait | ClockReading | Pause


def asks_a_model(effect: Effect) -> bool:
    return isinstance(effect, ModelCall) or (isinstance(effect, ShotPick) and effect.pays)


@dataclass(slots=True)
class _Outcome:
    origin: str | None = field(default=None, compare=False, kw_only=True)
    """Where it is reused: the id of the run that it first came to, and its key there."""


@dataclass(slots=True)
class Returned(_Outcome):
    value: Json = None
    responder: str | None = field(default=None, compare=False)
    """For a tool's result: a digest of its definition, code and `env` values."""
    by: str | None = field(default=None, compare=False, kw_only=True)
    """For an answer: who gave it."""
    type: Literal["returned"] = "returned"


@dataclass(slots=True)
class Replied(_Outcome):
    model: str
    plan: Plan
    reply: ModelReply
    responder: str | None = field(default=None, compare=False)
    """A digest of the model, its server, the mode, the params and the attached bytes."""
    probability: float | None = None
    """Of its value's tokens, where the plan asked for their `logprobs` and they came."""
    type: Literal["replied"] = "replied"


@dataclass(slots=True)
class Failed(_Outcome):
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
    responder: str | None = field(default=None, compare=False)
    """For a tool's own error."""
    billed: ModelReply | None = None
    """The tokens and cost of a reply that broke off, if the provider gave them."""
    type: Literal["failed"] = "failed"


@dataclass(slots=True)
class Unanswered(_Outcome):
    reason: Literal["pending", "declined", "timeout"]
    after_a_wait: bool = field(default=False, compare=False)
    """Whether the question was asked only once an earlier one had ended."""
    by: str | None = field(default=None, compare=False, kw_only=True)
    """Who declined."""
    type: Literal["unanswered"] = "unanswered"


Outcome = Returned | Replied | Failed | Unanswered


def billed_for(outcome: Outcome) -> ModelReply | None:
    """The reply that holds its tokens and cost."""
    if isinstance(outcome, Replied):
        return outcome.reply
    return outcome.billed if isinstance(outcome, Failed) else None


Answers = Mapping[str, Returned | Unanswered]
"""What people have said, by the id of the wait."""


def answer_to(wait: Wait, answers: Answers, now: datetime) -> Outcome:
    """What any port gives for a wait, by its own clock."""
    deadline = wait.waiting.deadline
    if deadline is not None and now >= deadline:
        return Unanswered("timeout")
    return answers.get(wait.key.text) or Unanswered("pending")


class Port(Protocol):
    async def perform(self, effect: Effect) -> Outcome: ...


class Earlier(Protocol):
    """The runs that a new one reuses."""

    until: str | None
    """The step from whose first visit on nothing is reused."""

    async def take(self, effect: ModelCall | ToolUse | Wait, request: str) -> Outcome | None:
        """An outcome of the same request to the same responder. Each is given once."""

    async def forbids(self, tool: str, function: str | None) -> bool:
        """Whether this tool may have had its effect there, and the caller has not allowed another."""
