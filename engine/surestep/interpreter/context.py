"""The state of a run at its three scales: the run, one workflow within it, and one visit of a step."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import monotonic
from typing import Any, Protocol

from pydantic import BaseModel

from surestep.events import Event
from surestep.interpreter.budget import Budget
from surestep.interpreter.effects import (
    ClockReading,
    Earlier,
    Effect,
    Failed,
    ModelCall,
    Outcome,
    Port,
    Preflight,
    Question,
    Returned,
    ShotPick,
    ToolUse,
    Wait,
)
from surestep.interpreter.journal import Entry, Journal
from surestep.interpreter.keys import PREFLIGHT, Key, Kind, key_of
from surestep.interpreter.meter import Meter, paid_reply, was_made
from surestep.interpreter.result import Result
from surestep.interpreter.stops import Fatal
from surestep.interpreter.transitions import Decision, Hook
from surestep.model import Message
from surestep.spec.compiled import Flow, Program, PromptStep, Step
from surestep.spec.sandbox import MAX_CALLS_AT_ONCE
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json

TIME_SLICE = 0.002
"""In seconds: how long a run computes before other tasks get their turn."""


@dataclass(slots=True, kw_only=True)
class Run:
    """All that the interpreter is given."""

    id: str
    program: Program
    input: Json
    """Has passed `admit_input`."""
    port: Port
    journal: Journal
    earlier: Earlier | None = None
    resumed: bool = False
    waited: bool = False
    """Whether it had stopped to wait, so that all that is replayed has been decided."""
    answered: Collection[str] = ()
    """The ids of the waits that the port has an answer for, where that is known."""
    limits: Mapping[str, float] = field(default_factory=dict)
    """These replace the file's own."""
    supplied: Mapping[str, str] = field(default_factory=dict)
    """The tools for which the port has a function, each with that function's name."""
    on_response: Mapping[str, Hook] = field(default_factory=dict)
    output_models: Mapping[str, type[BaseModel]] = field(default_factory=dict)
    listener: Callable[[Event], object] | None = None
    retell: bool = False
    """Whether the listener also hears the part that is replayed."""
    inspector: "Inspector | None" = None
    on_question: Callable[[Question], object] | None = None
    """Sees each question that the run comes to, open or ended."""
    observer: "Observer | None" = None
    drafts: bool = True
    """Whether the listener has a use for `partial_value` events."""
    stream_all_text: bool = False
    """Whether other steps stream, as `answer: true` always does."""
    wants_confidence: bool = False
    """Whether it is worked out also where the workflow does not read it."""
    paces_calls: bool = True
    """Whether calls side by side wait for room under a limit on `tokens` or `cost`."""
    ready: bool = False
    """Whether it is known to have all that it needs."""
    slice_ends: float = math.inf
    """When it next lets other tasks run. Never, where the order of its work must not depend on time."""

    # Those of its own workflow's frame. To hold the frame would be a circle, freed only by the collector.
    path: list[str] = field(default_factory=list, init=False)
    budget: Budget = field(init=False)
    branch: "BranchState" = field(init=False)

    result: Result | None = field(default=None, init=False)
    offered: dict[str, OfferedTool] = field(default_factory=dict, init=False)
    refused: dict[tuple[str, int], frozenset[str]] = field(default_factory=dict, init=False)
    tasks: int = field(default=0, init=False)
    """The items, branches and calls that it has room for side by side just now."""
    _is_yielding: bool = field(default=False, init=False)
    _calls_at_once: asyncio.Semaphore | None = field(default=None, init=False)

    @property
    def needs_prices(self) -> bool:
        return "cost" in self.limits or self.program.limits_cost

    def in_turn(self, request: Callable[[Key], Awaitable[Outcome]]) -> Callable[[Key], Awaitable[Outcome]]:
        """Calls under way count only once they end, so a customer's `concurrency` could outrun a limit."""
        if not self.program.bundle.sandbox or self.limits.keys().isdisjoint(("tokens", "cost")):
            return request
        turns = self._calls_at_once = self._calls_at_once or asyncio.Semaphore(MAX_CALLS_AT_ONCE)

        async def queued(key: Key) -> Outcome:
            async with turns:
                return await request(key)

        return queued

    async def get_ready(self) -> None:
        # A hook may send the run anywhere.
        start = self.path[-1] if self.path and not self.on_response else None
        outcome = await self.port.perform(
            Preflight(PREFLIGHT, self.needs_prices, start, self.wants_confidence)
        )
        if isinstance(outcome, Failed):
            raise Fatal("setup", outcome.message)
        self.ready = True

    async def share_the_loop(self) -> None:
        """All of the run's items and branches have one time slice between them."""
        while monotonic() > self.slice_ends:
            if self.journal.is_behind:
                await self.journal.commit()
            if not self._is_yielding:
                self._is_yielding = True
                asyncio.get_running_loop().call_soon(self._begin_slice)
            await asyncio.sleep(0)

    def _begin_slice(self) -> None:
        self.slice_ends, self._is_yielding = monotonic() + TIME_SLICE, False


@dataclass(slots=True)
class BranchState:
    """Of work that runs in order. Items and branches each get one, and are joined in their order."""

    replaying: bool
    """Whether all that it has done so far was in the journal."""
    time: float
    """Of the latest entry that it has come to. Events have this time, so a replay gives them the same."""
    after_a_wait: bool = False
    anew: bool = False
    """Whether it has come to the step from which nothing is reused."""
    warnings: list[str] = field(default_factory=list)
    answer: str | None = None
    withheld: bool = False
    """Whether listeners have not been told `answer`, since it may be only a step on the way."""
    degraded: bool = False
    visits: list[tuple[str, float, Budget]] = field(default_factory=list)
    """The step's name, the seconds and the spending of each."""
    confidence: dict[str, float] = field(default_factory=dict)

    def fork(self) -> "BranchState":
        return BranchState(self.replaying, self.time, self.after_a_wait, self.anew)

    def join(self, others: Sequence["BranchState"]) -> None:
        for other in others:
            self.replaying &= other.replaying
            self.after_a_wait |= other.after_a_wait
            self.anew |= other.anew
            self.degraded |= other.degraded
            self.warnings += other.warnings
            self.visits += other.visits
            self.confidence |= other.confidence
            if other.time > self.time:
                self.time = other.time
            if other.answer is not None:
                self.answer, self.withheld = other.answer, other.withheld


@dataclass(slots=True)
class Frame:
    """One workflow at work: the run's own, or one that a step called."""

    run: Run
    flow: Flow
    input: Json
    budget: Budget
    meter: Meter
    branch: BranchState
    id_prefix: str = ""
    name_prefix: str = ""
    is_last: bool = True
    """Whether the run ends with it."""
    exit: int | None = None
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
    confidence: float | None = None


@dataclass(slots=True)
class Visit:
    """One pass through a step, a branch or an item."""

    frame: Frame
    branch: BranchState
    budget: Budget
    step: Step
    name: str
    id: str
    scope: dict[str, Json]
    message: str | None
    execute: Callable[["Visit"], Awaitable[Produced]]
    """Runs a branch. With `run_flow`, it spares the step kinds an import of the interpreter."""
    run_flow: Callable[[Frame], Awaitable[tuple[Json, bool]]]
    is_last: bool
    """Whether the run ends with it, whichever route is taken."""
    calls: dict[str, list[Json]] = field(default_factory=dict)
    items: list[Json] | None = None
    is_item: bool = False
    numbered: int = 0
    vote: int | None = None
    """Which sample it takes, of several `votes`."""

    def fork(self, id: str, budget: Budget) -> "Visit":
        """For work side by side with this visit's other work."""
        return Visit(
            *(self.frame, self.branch.fork(), budget, self.step, self.name, id, self.scope, self.message),
            *(self.execute, self.run_flow, self.is_last, self.calls, None, self.is_item),
        )

    def key(self, kind: Kind, label: str | int | None = None) -> Key:
        return key_of(self.id if self.vote is None else f"{self.id}:vote.{self.vote}", kind, label)

    def next_key(self, kind: Kind) -> Key:
        self.numbered += 1
        return self.key(kind, self.numbered)

    @property
    def is_scored(self) -> bool:
        """Whether its `confidence` is worked out, if it can be."""
        step = self.step
        return step.has_confidence or (self.frame.run.wants_confidence and isinstance(step, PromptStep))

    @property
    def wants_probability(self) -> bool:
        """Whether its `confidence` is to come from its tokens. Several `votes` have their share instead."""
        step = self.step
        return (step.reads_confidence or self.frame.run.wants_confidence) and (step.votes or 1) == 1

    @property
    def heard(self) -> bool:
        run = self.frame.run
        return run.listener is not None and (run.retell or not self.branch.replaying)

    def emit(self, event: type[Event], **fields: Any) -> None:
        run = self.frame.run
        if run.observer is not None and not self.branch.replaying:
            run.observer.hear(self, event, fields)
        if run.listener is not None and (run.retell or not self.branch.replaying):
            fields.setdefault("at", datetime.fromtimestamp(self.branch.time, UTC))
            run.listener(event(run_id=run.id, step=self.name, visit=self.id, **fields))

    def warn(self, message: str, step: str | None = None) -> None:
        item = f"[{self.scope['index']}]" if "index" in self.scope else ""
        self.branch.warnings.append(f"{step or self.name}{item}: {message}")

    def now(self) -> float:
        return self.branch.time if self.branch.replaying else self.frame.run.journal.clock()

    def has(self, key: Key) -> bool:
        return self.frame.run.journal.find(key) is not None

    def recall(self, key: Key, request: str = "") -> Outcome | None:
        """A recorded outcome is never given to another request."""
        entry = self.frame.run.journal.find(key, request)
        if entry is None:
            return None
        if entry.request != request:
            raise Fatal(
                "changed",
                f"The step `{self.name}` would now ask for something other than it did before, at "
                f"`{key.text}`, so the run can't go on. Nothing is lost: resume it with the release of "
                "Surestep that began it, or start a new run.",
            )
        if entry.ended > self.branch.time:
            self.branch.time = entry.ended
        return entry.outcome

    def note(self, key: Key, outcome: Outcome, request: str = "") -> Entry:
        """For what follows from the journal. It is written with the next commit."""
        entry = Entry(key.kind, request, self.branch.time, self.branch.time, outcome)
        self.frame.run.journal.record(key, entry)
        return entry

    async def commit(
        self, key: Key, outcome: Outcome, request: str = "", started: float | None = None
    ) -> None:
        """For what has come from outside. It is kept before anything depends on it."""
        journal, branch = self.frame.run.journal, self.branch
        branch.replaying, branch.time = False, journal.clock()
        journal.record(key, Entry(key.kind, request, started or branch.time, branch.time, outcome))
        if journal.is_durable:
            await journal.commit()

    async def reusable(self, effect: ModelCall | ToolUse | Wait, request: str) -> Outcome | None:
        """An earlier run's outcome. It costs nothing to take again, so the caller need only `note` it."""
        run, branch = self.frame.run, self.branch
        outcome = await run.earlier.take(effect, request) if run.earlier and not branch.anew else None
        if outcome:
            branch.replaying, branch.time = False, run.journal.clock()
        return outcome

    async def perform(self, effect: Effect, request: str = "") -> Outcome:
        """The recorded outcome, or else the port's."""
        outcome = self.recall(effect.key, request)
        if outcome is None:
            run = self.frame.run
            if not run.ready:
                await run.get_ready()
            if not run.retell:
                self.branch.replaying = False
            started = run.journal.clock()
            outcome = await run.port.perform(effect)
            await self.commit(effect.key, outcome, request, started)
        return outcome

    async def pay_for(self, effect: ModelCall | ShotPick, request: str) -> Outcome:
        """Performs a call to a model. A new one needs room under the limits."""
        run = self.frame.run

        def call() -> Awaitable[Outcome]:
            self.budget.spend_call(is_reused=False)
            return self.perform(effect, request)

        if run.retell or self.has(effect.key):
            outcome = await call()
        else:
            caller = f"{self.name}:{effect.key.kind}" if run.paces_calls else None
            outcome = await self.frame.meter.pay_for(call, caller)
        if reply := paid_reply(outcome):
            self.budget.spend_tokens(reply)
        elif not was_made(outcome):
            self.budget.take_back_call()
        return outcome

    async def read_clock(self, kind: Kind) -> str:
        reading = await self.perform(ClockReading(self.key(kind)))
        assert isinstance(reading, Returned)
        return str(reading.value)


class Observer(Protocol):
    """Reports on a run to traces, metrics and logs. Unlike a listener, it changes no request."""

    def around(self, visit: Visit, work: Awaitable[Produced]) -> Awaitable[Produced]:
        """What to await in place of a visit's or an item's work."""

    def hear(self, visit: Visit, event: type[Event], fields: Mapping[str, Any]) -> None:
        """An event that is new, and not replayed."""


Inspector = Callable[[Visit, Entry, Produced | None], object]
"""Sees each visit and item as it ends or stops, with its span and its value, which no event carries."""
