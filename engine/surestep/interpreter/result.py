"""What a run gives back."""

import warnings
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from surestep.problems import Problem
from surestep.values import Json, dump_json

Status = Literal["completed", "degraded", "failed", "waiting", "running", "cancelled"]
WaitKind = Literal["ask", "chat", "confirm", "interrupted"]
Parsed = TypeVar("Parsed", bound=BaseModel)


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, json_schema_serialization_defaults_required=True)


class Usage(Frozen):
    model_calls: int = Field(default=0, description="Every request, those that failed included.")
    reused_calls: int = Field(
        default=0, description="Replies taken from an earlier run. The other figures leave them out."
    )
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = Field(
        default=None, description="In US dollars. Null unless every reply had a known price."
    )


@dataclass(slots=True)
class StepUsage:
    """What the visits of one step took together, with all the steps within it."""

    visits: int
    seconds: float = field(compare=False)
    """From each visit's start to its end, waits included."""
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


with warnings.catch_warnings():
    # `schema` is also the name of a deprecated Pydantic method.
    warnings.filterwarnings("ignore", 'Field name "schema"')

    class Waiting(Frozen):
        """A question that a person has yet to answer."""

        id: str
        step: str
        kind: WaitKind
        text: str
        schema: Json = Field(default=None, description="What an answer must match. Null means text.")
        deadline: datetime | None = Field(default=None, exclude=True)
        problems: tuple[Problem, ...] = Field(
            default=(), exclude=True, description="Why an answer was just refused."
        )


class Result(Frozen):
    run_id: str
    status: Status
    structured: Json = Field(default=None, description="The run's value: valid, or null.")
    raw_answer: str | None = Field(default=None, description="The latest text for people.")
    warnings: list[str] = Field(default_factory=list)
    error: str | None = None
    error_kind: str | None = Field(
        default=None, description="Why a step failed the run, such as `outage`, `limit` or `fail`."
    )
    stopped_at: str | None = Field(default=None, description="The step where the run stopped short.")
    rejected: str | None = Field(default=None, description="The reply that it stopped on.")
    exit: int | None = Field(default=None, description="The `exit` of the route that completed the run.")
    waiting: list[Waiting] = Field(default_factory=list)
    path: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    steps: dict[str, StepUsage] = Field(default_factory=dict, description="Time, tokens and cost, by step.")
    confidence: dict[str, float] = Field(
        default_factory=dict,
        description="From 0 to 1, for each step where it was worked out: its latest visit's, "
        "and under `each` its lowest item's.",
    )

    # A slot, not a field: what `resume` needs takes no part in equality, JSON or pickles.
    __slots__ = ("_continuation",)

    @property
    def has_ended(self) -> bool:
        """Whether nothing can make the run go on."""
        return self.status in ("completed", "degraded", "cancelled")

    def parse(self, model: type[Parsed]) -> Parsed | None:
        """`structured` as an instance of a Pydantic model, or None if it is null."""
        return None if self.structured is None else model.model_validate_json(dump_json(self.structured))


def under_way(earlier: Result) -> Result:
    """A run that goes on: it keeps what it has done, but not how it last ended."""
    return Result(
        run_id=earlier.run_id,
        status="running",
        raw_answer=earlier.raw_answer,
        path=earlier.path,
        usage=earlier.usage,
        steps=earlier.steps,
        confidence=earlier.confidence,
    )


def stopped(earlier: Result, error: str | None = None) -> Result:
    """Failed with that error, or else cancelled."""
    ending = {"status": "failed", "error": error} if error else {"status": "cancelled"}
    return earlier.model_copy(update={**ending, "waiting": []})
