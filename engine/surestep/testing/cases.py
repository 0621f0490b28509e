"""Test cases as they are once their file has been read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from surestep.diagnostics import Diagnostic
from surestep.documents.nodes import Node
from surestep.interpreter.effects import Failed, Outcome
from surestep.model import ModelReply
from surestep.position import Position
from surestep.spec.compiled import Program
from surestep.values import Json

Said = TypeVar("Said")


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's reply, before it is put in the form that the request asks for."""

    outcome: ModelReply | Failed
    values: tuple[Json, ...] = ()
    """The value, if there is one, with `outcome.text` beside it. A tuple, because null is a value."""
    model: str = "scripted"
    mode: Literal["prompted", "schema", "tool"] | None = None
    native_tools: bool = True
    request: Node | None = None
    probability: float | None = 1


@dataclass(frozen=True, slots=True)
class Cue(Generic[Said]):
    position: Position
    said: Said
    times: int = 1


@dataclass(frozen=True, slots=True)
class Script(Generic[Said]):
    """What one step is told, or one tool gives, in order."""

    position: Position
    cues: Sequence[Cue[Said]]


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    position: Position
    program: Program | None = None
    faults: Sequence[Diagnostic] = ()
    """Errors in the case, its file or its workflow. With any, it fails without being run."""
    input: Json = None
    run_id: str = "test"
    now: Sequence[str] = ()
    limits: Mapping[str, float] = field(default_factory=dict)
    order: Sequence[str] = ()
    live: Sequence[str] = ()
    signatures: Mapping[str, Script[Outcome]] = field(default_factory=dict)
    replies: Mapping[str, Script[Reply]] = field(default_factory=dict)
    reads: Mapping[str, Script[Outcome]] = field(default_factory=dict)
    shots: Mapping[str, Script[Outcome]] = field(default_factory=dict)
    tools: Mapping[str, Script[Outcome]] = field(default_factory=dict)
    answers: Mapping[str, Script[Outcome]] = field(default_factory=dict)
    expect: Mapping[str, Node] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Failure:
    position: Position
    message: str
    detail: str = ""
    """Lines to show below the message."""
    is_diff: bool = False

    def __str__(self) -> str:
        return "\n    ".join([f"{self.position}: {self.message}", *self.detail.splitlines()])
