"""The state of a run at its three scales: the run, one workflow within it, and one visit of a step."""

from collections.abc import Awaitable, Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel

from surestep.interpreter.budget import Budget
from surestep.interpreter.effects import (
    ClockReading,
    Effect,
    Failed,
    OfferedTool,
    Outcome,
    Port,
    Preflight,
    Returned,
)
from surestep.interpreter.events import Event
from surestep.interpreter.journal import Journal
from surestep.interpreter.result import Result
from surestep.interpreter.stops import Fatal
from surestep.interpreter.transitions import Decision, Hook
from surestep.model import Message
from surestep.spec.compiled import Flow, Program, Step
from surestep.values import Json


@dataclass(slots=True, kw_only=True)
class Run:
    """All that the interpreter is given."""

    id: str
    program: Program
    input: Json
    """Has passed `admit_input`."""
    port: Port
    journal: Journal
    resumed: bool = False
    waited: bool = False
    """Whether it had stopped to wait, so that all that is replayed has been decided."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """These replace the file's own."""
    on_response: Mapping[str, Hook] = field(default_factory=dict)
    output_models: Mapping[str, type[BaseModel]] = field(default_factory=dict)
    listener: Callable[[Event], object] | None = None
    retell: bool = False
    """Whether the listener also hears the part that is replayed."""
    hears_answers: bool = True
    """If not, every wait is as open as when it was first asked."""
    stream_all_text: bool = False
    """Whether plain and chat steps stream, as `answer: true` always does."""
    ready: bool = False
    """Whether it is known to have all that it needs."""
    frame: "Frame" = field(init=False)
    result: Result | None = field(default=None, init=False)
    offered: dict[str, OfferedTool] = field(default_factory=dict, init=False)
    refused: dict[tuple[str, int], frozenset[str]] = field(default_factory=dict, init=False)

    async def get_ready(self) -> None:
        needs_prices = "cost" in self.limits or any("cost" in f.limits for f in self.program.flows.values())
        # A hook may send the run anywhere.
        start = self.frame.path[-1] if self.frame.path and not self.on_response else None
        outcome = await self.port.perform(Preflight("preflight", needs_prices, start))
        if isinstance(outcome, Failed):
            raise Fatal("setup", outcome.message)
        self.ready = True


@dataclass(slots=True)
class BranchState:
    """A line of work that runs in order. Items and branches each get one, and are joined in their order."""

    replaying: bool
    warnings: list[str] = field(default_factory=list)
    answer: str | None = None
    withheld: bool = False
    """Whether listeners have not been told `answer`, since it may be only a step on the way."""
    degraded: bool = False

    def join(self, others: Sequence["BranchState"]) -> None:
        for other in others:
            self.replaying &= other.replaying
            self.warnings += other.warnings
            if other.answer is not None:
                self.answer, self.withheld = other.answer, other.withheld
            self.degraded |= other.degraded


@dataclass(slots=True)
class Frame:
    """One workflow at work: the run's own, or one that a step called."""

    run: Run
    flow: Flow
    input: Json
    budget: Budget
    branch: BranchState
    key_prefix: str = ""
    name_prefix: str = ""
    is_last: bool = True
    """Whether the run ends with it."""
    path: list[str] = field(default_factory=list)
    steps: dict[str, Json] = field(default_factory=dict)
    taken: dict[str, int] = field(default_factory=dict)
    memories: MutableMapping[str, list[Message]] = field(default_factory=dict)


@dataclass(slots=True)
class Produced:
    """A value that has passed the gate."""

    output: Json
    text: str = ""
    decision: Decision | None = None
    """A hook's."""
    error: Json = None
    """Set where a policy stood in for the step."""
    skipped: bool = False


@dataclass(slots=True)
class Visit:
    """One pass through a step, a branch or an item."""

    frame: Frame
    branch: BranchState
    step: Step
    name: str
    key: str
    scope: dict[str, Json]
    message: str | None
    execute: Callable[["Visit"], Awaitable[Produced]]
    """Runs a branch. With `run_flow`, it spares the step kinds an import of the interpreter."""
    run_flow: Callable[[Frame], Awaitable[tuple[Json, bool]]]
    calls: dict[str, list[Json]] = field(default_factory=dict)
    items: list[Json] | None = None
    is_item: bool = False
    is_last: bool = False
    """Whether the run ends with it, whichever route is taken."""
    numbered: int = 0

    def fork(self, label: str | int, **changes: Any) -> "Visit":
        branch = BranchState(self.branch.replaying)
        return replace(self, key=f"{self.key}.{label}", branch=branch, items=None, numbered=0, **changes)

    def next_key(self, kind: str) -> str:
        self.numbered += 1
        return f"{self.key}:{kind}.{self.numbered}"

    @property
    def heard(self) -> bool:
        return self.frame.run.listener is not None and not self.branch.replaying

    def emit(self, event: type[Event], **fields: Any) -> None:
        run = self.frame.run
        if run.listener is not None and not self.branch.replaying:
            run.listener(event(run_id=run.id, step=self.name, visit=self.key, **fields))

    def recall(self, key: str) -> Outcome | None:
        return self.frame.run.journal.outcomes.get(key)

    def record(self, key: str, outcome: Outcome) -> None:
        self.branch.replaying = False
        self.frame.run.journal.record(key, outcome)

    async def perform(self, effect: Effect) -> Outcome:
        """The recorded outcome, or else the port's, which is recorded before anything depends on it."""
        run = self.frame.run
        outcome = run.journal.outcomes.get(effect.key)
        if outcome is None:
            self.branch.replaying = False
            if not run.ready:
                await run.get_ready()
            outcome = await run.port.perform(effect)
            run.journal.record(effect.key, outcome)
        return outcome

    async def read_clock(self, label: str) -> str:
        reading = await self.perform(ClockReading(f"{self.key}:{label}"))
        assert isinstance(reading, Returned)
        return str(reading.value)
