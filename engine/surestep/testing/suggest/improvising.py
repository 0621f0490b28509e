"""A port that makes up what the world says, and writes it down as a case would."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal, NamedTuple

from surestep.interpreter.effects import (
    ClockReading,
    Effect,
    Failed,
    FileRead,
    ModelCall,
    Outcome,
    Port,
    Replied,
    Returned,
    ShotPick,
    ToolLookup,
    ToolUse,
    Unanswered,
    Wait,
)
from surestep.interpreter.result import Waiting
from surestep.interpreter.stops import Fatal
from surestep.model import ModelReply, ToolCall
from surestep.spec.compiled import Program, Step
from surestep.spec.names import steps_by_name
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot, root_slot
from surestep.testing.forms import error_message, is_form
from surestep.testing.script import DEFAULT_NOW, PENDING, as_in_a_test, plan_for, with_value
from surestep.testing.suggest.samples import fitted, sample
from surestep.values import Json, dump_json, to_json

_MOST_EFFECTS = 2_000
_MOST_QUESTIONS = 12
"""Of one step's visits. A loop through a person need not end."""
_MISFITS: tuple[Json, ...] = (None, "wrong", 0, [], {})

Kind = Literal["input", "replies", "calls", "args", "tools", "reads", "answers", "approvals"]
Fault = Literal["degrade", "error"]


class Site(NamedTuple):
    """Where a value comes from. `calls` has the tools that a step's model calls before it replies."""

    kind: Kind
    name: str


@dataclass(frozen=True)
class Choice:
    value: Json
    confidence: float = 1
    fault: Fault | None = None


Choices = Mapping[Site, tuple[Choice, ...]]
"""One for each time that a site is asked. The last stands for all later times."""


@dataclass
class Asked:
    slot: Slot
    label: str
    """What a text is made from."""
    given: list[Choice]
    faults: tuple[Fault, ...] = ()
    is_scored: bool = False
    steps: list[str] = field(default_factory=list)
    """Which step asked, each time."""


@cache
def _schema(kind: str | None) -> Schema:
    return Schema.from_json({"type": kind} if kind else {})


@cache
def _tool_lists(names: tuple[str, ...]) -> Schema:
    return Schema.from_json({"type": "array", "items": {"enum": list(names)}, "maxItems": 4})


@cache
def _first(slot: Slot, label: str) -> Choice:
    return Choice(sample(slot, label))


class Improviser:
    def __init__(self, program: Program, choices: Choices) -> None:
        self.live: Port | None = None
        """Only for picking shots by their words, as a test does."""
        self.asked: dict[Site, Asked] = {}
        self.scripts: dict[str, dict[str, list[Json]]] = {}
        self.effects = 0
        self._steps: Mapping[str, Step] = steps_by_name(program.flow)
        self._choices = choices
        self._turns: Counter[tuple[str, int | None]] = Counter()
        self._of_visit: dict[tuple[Site, str], Choice] = {}
        self._waits: set[str] = set()
        self._questions: Counter[str] = Counter()
        self._step = ""
        self.input = self._choose(Site("input", ""), program.flow.input or _schema("object"), "text").value

    async def perform(self, effect: Effect) -> Outcome:
        self.effects += 1
        if self.effects > _MOST_EFFECTS:
            raise Fatal("setup", f"It takes more than {_MOST_EFFECTS:,} calls.")
        self._step = getattr(effect, "step_name", "")
        match effect:
            case ModelCall():
                return self._reply(effect)
            case ToolUse():
                step = self._steps[effect.step_name]
                schema = effect.tool.output or (step.output if hasattr(step, "tool") else None)
                return self._result(Site("tools", effect.tool.name), schema or _schema(None), "result")
            case FileRead():
                return self._result(
                    Site("reads", effect.step_name), effect.step.output or _schema(None), "text"
                )
            case Wait():
                return self._answer(effect.waiting)
            case ShotPick():
                assert self.live
                return await self.live.perform(as_in_a_test(effect))
            case ToolLookup():
                return Returned({})
            case ClockReading():
                return Returned(DEFAULT_NOW)
        return Returned()

    def _choose(self, site: Site, schema: Schema, label: str, *faults: Fault) -> Choice:
        slot = root_slot(schema)
        asked = self.asked.setdefault(site, Asked(slot, label, [], faults))
        planned = self._choices.get(site) or (Choice([]) if site.kind == "calls" else _first(slot, label),)
        choice = planned[min(len(asked.given), len(planned) - 1)]
        asked.given.append(choice := replace(choice, value=fitted(slot, choice.value, label)))
        asked.steps.append(self._step)
        return choice

    def _once(self, site: Site, visit: str, schema: Schema, label: str, *faults: Fault) -> Choice:
        if (site, visit) not in self._of_visit:
            self._of_visit[site, visit] = self._choose(site, schema, label, *faults)
        return self._of_visit[site, visit]

    def _write(self, kind: str, name: str, entry: Json) -> None:
        self.scripts.setdefault(kind, {}).setdefault(name, []).append(entry)

    def _reply(self, call: ModelCall) -> Outcome:
        step, name, visit = call.step, call.step_name, call.key.visit
        plan = replace(plan_for(call), logprobs=call.wants_logprobs)
        turn = self._turns[visit, call.vote]
        self._turns[visit, call.vote] += 1
        tools = {tool.name: tool for tool in call.tools}
        wanted = self._once(Site("calls", name), visit, _tool_lists(tuple(tools)), "").value if tools else []
        if turn < len(wanted):
            args = self._choose(Site("args", wanted[turn]), tools[wanted[turn]].input, "text").value
            self._write("replies", name, {"$call": wanted[turn], "args": args})
            return Replied("", plan, ModelReply(tool_calls=(ToolCall("", wanted[turn], dump_json(args)),)))
        site, schema = Site("replies", name), step.output or _schema("string")
        if call.vote is None:
            choice = self._choose(site, schema, "reply", "degrade", "error")
        else:
            choice = self._once(site, visit, schema, "reply", "degrade", "error")
        self.asked[site].is_scored = step.has_confidence
        if choice.fault == "error":
            self._write("replies", name, {"$error": "bad_request"})
            return Failed("bad_request", error_message("bad_request"), plan=plan)
        if choice.fault or (call.vote and call.vote >= round(choice.confidence * (step.votes or 1))):
            self._write("replies", name, {"$refusal": "I can't."})
            return Replied("", plan, ModelReply("I can't.", finish="refusal"))
        doubt = {"confidence": choice.confidence} if plan.logprobs and choice.confidence != 1 else {}
        is_plain = (
            not doubt and not is_form(choice.value) and not (step.output and isinstance(choice.value, str))
        )
        self._write("replies", name, choice.value if is_plain else {"$value": choice.value, **doubt})
        reply = with_value(ModelReply(), choice.value, step, plan)
        return Replied("", plan, reply, probability=choice.confidence if plan.logprobs else None)

    def _result(self, site: Site, schema: Schema, label: str) -> Outcome:
        choice = self._choose(site, schema, label, "degrade", "error")
        if choice.fault == "error":
            self._write(site.kind, site.name, {"$error": "tool"})
            return Failed("tool", error_message("tool"))
        misfits = (value for value in _MISFITS if choice.fault and not schema.is_valid(value))
        return self._returned(site.kind, site.name, next(misfits, choice.value))

    def _answer(self, waiting: Waiting) -> Outcome:
        name, step = waiting.step, self._steps[waiting.step]
        self._questions[name] += not step.each
        if waiting.id in self._waits or self._questions[name] > _MOST_QUESTIONS:
            return PENDING
        self._waits.add(waiting.id)
        if waiting.kind == "confirm":
            choice = self._choose(Site("approvals", name), _schema("boolean"), "", "degrade")
        else:
            schema = step.output if waiting.kind == "ask" else None
            choice = self._choose(Site("answers", name), schema or _schema("string"), "answer", "degrade")
        if choice.fault:
            self._write("answers", name, {"$decline": True})
            return Unanswered("declined")
        return self._returned("answers", name, choice.value)

    def _returned(self, kind: str, name: str, value: Json) -> Outcome:
        self._write(kind, name, {"$value": value} if is_form(value) else value)
        return Returned(to_json(value))
