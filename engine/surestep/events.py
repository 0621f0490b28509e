"""What a run tells its listener as it goes: a class for each event, and `Event`, their union."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Literal, TypeAlias, get_args

from pydantic import AfterValidator, Field, SkipValidation

from surestep.interpreter.result import Frozen, Result, Usage
from surestep.model import ModelReply, ModelRequest
from surestep.problems import Problem
from surestep.values import Json


def _copy(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _copy(member) for key, member in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


Copied = Annotated[Json, AfterValidator(_copy)]
"""A listener that edits a value, to redact it say, must not change one that has passed the gate."""


class BaseEvent(Frozen):
    """What all events have."""

    type: str
    run_id: str
    step: str | None = None
    """Inside a `parallel` or `workflow` step, the names are joined by dots."""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    visit: str | None = None
    """Tells apart the visits of one step, and the items of an `each`."""


class RunStarted(BaseEvent):
    type: Literal["run_started"] = "run_started"
    workflow: str
    input: Copied


class RunResumed(BaseEvent):
    type: Literal["run_resumed"] = "run_resumed"


class StepStarted(BaseEvent):
    type: Literal["step_started"] = "step_started"
    definition: str
    """The step's id in its file."""
    state: Copied


class StepFinished(BaseEvent):
    type: Literal["step_finished"] = "step_finished"
    seconds: float
    usage: Usage
    confidence: float | None = None
    """Where it was worked out. Under `each`, the lowest item's."""


class ItemStarted(BaseEvent):
    type: Literal["item_started"] = "item_started"
    index: int
    item: Copied


class Shot(Frozen):
    """A labelled row. Its content is not this run's own data, so the JSON form leaves that out."""

    row: int
    """Its number in the file, from 1. A header and blank lines are not counted."""
    similarity: float | None
    """From 0 to 1. None without `by`."""
    text: str = Field("", exclude=True)
    """As the model sees it."""
    output: Copied = Field(None, exclude=True)
    """Its labels."""


class ShotsPicked(BaseEvent):
    type: Literal["shots_picked"] = "shots_picked"
    file: str
    model: str | None = None
    """The embedding model, if one ranked them."""
    shots: tuple[Shot, ...]
    """The nearest first."""
    shortlists: dict[str, list[Copied]] = Field(default_factory=dict)
    """By field, the labels that `narrow` left."""
    nearest: Copied = Field(None, exclude=True)
    """The labels of the nearest row, which `narrow` may have kept from being shown."""


class ModelCalled(BaseEvent):
    type: Literal["model_called"] = "model_called"
    model: str
    mode: str
    request: Annotated[ModelRequest, SkipValidation] = Field(exclude=True, repr=False)
    """Not in the JSON form, where a long chat would repeat its history on every line."""
    reply: ModelReply | None = None
    error: str | None = None
    reused: bool = False
    """Whether an earlier run paid for the reply."""
    vote: int | None = None
    """Which of the step's `votes` it is for, from 0."""


class ModeLowered(BaseEvent):
    type: Literal["mode_lowered"] = "mode_lowered"
    model: str
    error: str


class ModelFallback(BaseEvent):
    type: Literal["model_fallback"] = "model_fallback"
    error: str
    problems: tuple[Problem, ...] = ()


class CallRetried(BaseEvent):
    type: Literal["call_retried"] = "call_retried"
    attempt: int
    delay: float
    error: str


class AnswerDelta(BaseEvent):
    type: Literal["answer_delta"] = "answer_delta"
    text: str


class AnswerReset(BaseEvent):
    type: Literal["answer_reset"] = "answer_reset"


class PartialValue(BaseEvent):
    """A draft of a step's structured value, which has passed no check. Each replaces its visit's last."""

    type: Literal["partial_value"] = "partial_value"
    value: Copied


class ToolCalled(BaseEvent):
    type: Literal["tool_called"] = "tool_called"
    tool: str
    args: Copied
    result: Copied = None
    error: str | None = None
    reused: bool = False
    """Whether the outcome is an earlier run's, and the tool did not run."""


class WaitEnded(BaseEvent):
    type: Literal["wait_ended"] = "wait_ended"
    text: str
    outcome: Literal["answered", "declined", "timeout"]
    answer: Copied = None
    wait: str | None = None
    """The id that it had in `waiting`."""
    by: str | None = None
    """Who answered or declined, if that was given."""


class StructuredValidated(BaseEvent):
    type: Literal["structured_validated"] = "structured_validated"
    value: Copied
    repaired: bool = False
    mended: bool = False


class StructuredRepairAttempt(BaseEvent):
    type: Literal["structured_repair_attempt"] = "structured_repair_attempt"
    attempt: int
    error: str
    problems: tuple[Problem, ...] = ()


class StructuredDegraded(BaseEvent):
    type: Literal["structured_degraded"] = "structured_degraded"
    kind: str
    error: str
    problems: tuple[Problem, ...] = ()
    edge: str | None = None
    """The id of the `degrade` that applies."""


class ErrorHandled(BaseEvent):
    type: Literal["error_handled"] = "error_handled"
    kind: str
    error: str
    edge: str


class TransitionTaken(BaseEvent):
    type: Literal["transition"] = "transition"
    action: Literal["go", "end", "fail"]
    to: str | None = None
    edge: str | None = None
    """The id of the route or policy. None for a hook, or a step without routes."""
    when: str | None = None


class RouteSkipped(BaseEvent):
    """A route or a policy would have been taken, but its `max` is used up."""

    type: Literal["route_skipped"] = "route_skipped"
    route: str
    to: str | None
    taken: int


class RunWaiting(BaseEvent):
    type: Literal["run_waiting"] = "run_waiting"
    result: Result


class RunFinished(BaseEvent):
    type: Literal["run_finished"] = "run_finished"
    result: Result


Event: TypeAlias = (
    RunStarted
    | RunResumed
    | StepStarted
    | StepFinished
    | ItemStarted
    | ShotsPicked
    | ModelCalled
    | ModeLowered
    | ModelFallback
    | CallRetried
    | AnswerDelta
    | AnswerReset
    | PartialValue
    | ToolCalled
    | WaitEnded
    | StructuredValidated
    | StructuredRepairAttempt
    | StructuredDegraded
    | ErrorHandled
    | TransitionTaken
    | RouteSkipped
    | RunWaiting
    | RunFinished
)

CLASSES: Mapping[str, type[Event]] = {kind.model_fields["type"].default: kind for kind in get_args(Event)}
"""By `type`."""
