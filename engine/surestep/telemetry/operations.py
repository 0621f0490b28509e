"""What is reported of a run, in the terms of OpenTelemetry's conventions for generative AI."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from surestep.values import Json

Attributes = dict[str, str | int | float | list[str]]
Kind = Literal["invoke_workflow", "step", "item", "chat", "embeddings", "retrieval", "execute_tool"]

WORKFLOW = "gen_ai.workflow.name"
OPERATION = "gen_ai.operation.name"
PROVIDER = "gen_ai.provider.name"
MODEL = "gen_ai.request.model"
TOOL = "gen_ai.tool.name"
INPUT_TOKENS = "gen_ai.usage.input_tokens"
OUTPUT_TOKENS = "gen_ai.usage.output_tokens"
ERROR = "error.type"
RUN = "surestep.run.id"
STEP = "surestep.step"
VISIT = "surestep.visit"
STATUS = "surestep.status"
COST = "surestep.cost"
KIND = "surestep.kind"


@dataclass(slots=True)
class Operation:
    """Something that takes time. Only `content` and `message` may hold a prompt or a value."""

    kind: Kind
    subject: str
    attributes: Attributes
    seconds: float = 0
    content: Callable[[], Mapping[str, Json]] = dict
    message: str | None = None

    @property
    def name(self) -> str:
        return f"{self.kind} {self.subject}".rstrip()

    def fail(self, kind: str, message: str | None) -> None:
        self.attributes[ERROR], self.message = kind, message


@dataclass(slots=True)
class Incident:
    """An event worth reporting, such as a repair."""

    type: str
    attributes: Attributes
    details: Attributes = field(default_factory=dict)
    message: str | None = None
    """It may quote a value."""


class Sink(Protocol):
    def ended(self, operation: Operation) -> None: ...

    def happened(self, incident: Incident) -> None: ...
