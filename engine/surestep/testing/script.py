"""The port's adapter to a case: every effect gets what the case wrote, and nothing else is reached."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Generic, NoReturn

from surestep.errors import TRANSIENT
from surestep.events import Event, StructuredRepairAttempt
from surestep.interpreter.dialogue.past import NEWER_MENDS, PastReply
from surestep.interpreter.dialogue.turn import read_turn
from surestep.interpreter.effects import (
    ClockReading,
    Effect,
    Failed,
    FileRead,
    ModelCall,
    Outcome,
    Pause,
    Port,
    Preflight,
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
from surestep.position import Position
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.instructions import FINAL_TOOL, is_enveloped
from surestep.structured.asking.terms import Plan
from surestep.structured.support import narrowing_of
from surestep.testing.cases import Case, Cue, Failure, Reply, Said, Script
from surestep.testing.matching import excerpt, text_diff
from surestep.testing.transcript import Transcript, tidy
from surestep.values import Json, as_text, dump_json, shorten, to_json

DEFAULT_NOW = "2030-01-01T00:00:00+00:00"
PENDING = Unanswered("pending")
_UNREADABLE = re.compile(
    r"^\[(?:user|tool)\] Your reply was not accepted:\n- ((?:the JSON|the reply|it has no JSON) .*)\n.*\n?\Z",
    re.MULTILINE,
)


class _Queues(Generic[Said]):
    def __init__(self, scripts: Mapping[str, Script[Said]]) -> None:
        self.scripts = scripts
        self.given: Counter[str] = Counter()
        self._left = {name: _expanded(script) for name, script in scripts.items()}
        self._next = {name: next(cues, None) for name, cues in self._left.items()}

    def peek(self, name: str) -> Cue[Said] | None:
        return self._next.get(name)

    def take(self, name: str) -> Cue[Said] | None:
        if cue := self.peek(name):
            self._next[name] = next(self._left[name], None)
            self.given[name] += 1
        return cue

    def unused(self, noun: str) -> Iterator[Failure]:
        for name, script in self.scripts.items():
            if cue := self.peek(name):
                given, total = self.given[name], sum(cue.times for cue in script.cues)
                yield Failure(cue.position, f"This {noun} was not used: `{name}` took {given} of {total}.")


def _expanded(script: Script[Said]) -> Iterator[Cue[Said]]:
    return (cue for cue in script.cues for _ in range(cue.times))


class ScriptPort:
    def __init__(self, case: Case) -> None:
        self.live: Port | None = None
        """For the tools that the case lists under `live`."""
        self.failures: list[Failure] = []
        self.broke_off = False
        """Whether the run was stopped because the script could not go on."""
        self._case = case
        self._replies = _Queues(case.replies)
        self._results = _Queues(case.tools)
        self._reads = _Queues(case.reads)
        self._shots = _Queues(case.shots)
        self._answers = _Queues(case.answers)
        self._signatures = _Queues(case.signatures)
        self._readings = 0
        self._transcript = Transcript()
        self._changed_steps: set[str] = set()
        self._reworded: set[str] = set()
        """Steps whose next request is a repair for a fault that can't be named as it was."""
        self._left_open: set[str] = set()
        self._why_again: dict[str | None, str] = {}

    async def perform(self, effect: Effect) -> Outcome:
        match effect:
            case ToolUse() | ToolLookup() if self.live and effect.tool.name in self._case.live:
                return await self.live.perform(effect)
            case FileRead() if self.live and effect.step_name not in self._case.reads:
                return await self.live.perform(effect)
            case FileRead():
                cue = self._reads.take(effect.step_name)
                return (
                    _fresh(cue.said)
                    if cue
                    else self._run_out(self._reads, effect.step_name, "reads", effect.path)
                )
            case ShotPick() if self.live and effect.step_name not in self._case.shots:
                return await self.live.perform(as_in_a_test(effect))
            case ShotPick():
                return self._picked(effect)
            case ModelCall():
                return self._reply(effect)
            case ToolUse():
                return _fresh(self._result(effect))
            case ToolLookup():
                return _fresh(self._signature(effect))
            case Wait():
                return _fresh(self._answer(effect.waiting))
            case ClockReading():
                times = self._case.now or [DEFAULT_NOW]
                self._readings += 1
                return Returned(times[min(self._readings, len(times)) - 1])
            case Preflight() | Pause():
                return Returned()

    def hear(self, event: Event) -> None:
        if isinstance(event, StructuredRepairAttempt):
            self._why_again[event.step] = f"It asked for a repair. {event.error}"

    def can_answer(self, waiting: Waiting) -> bool:
        return waiting.id not in self._left_open and self._answers.peek(waiting.step) is not None

    def unused(self) -> list[Failure]:
        return [
            *self._replies.unused("reply"),
            *self._results.unused("result"),
            *self._reads.unused("file"),
            *self._shots.unused("list of shots"),
            *self._answers.unused("answer"),
        ]

    def _break_off(self, position: Position, message: str, detail: str = "") -> NoReturn:
        """No policy takes over from a `setup` failure, at any depth."""
        if not self.broke_off:
            self.failures.append(Failure(position, message, detail))
        self.broke_off = True
        raise Fatal("setup", message)

    def _run_out(self, queues: _Queues[Said], name: str, key: str, detail: str) -> NoReturn:
        script, given = queues.scripts.get(name), queues.given[name]
        message = f"Too few `{key}`: `{name}` needs number {given + 1}, and the case has {given or 'none'}."
        self._break_off((script or self._case).position, message, detail)

    def _picked(self, pick: ShotPick) -> Outcome:
        cue = self._shots.take(pick.step_name) or self._run_out(self._shots, pick.step_name, "shots", "")
        outcome = _fresh(cue.said)
        if isinstance(outcome, Returned):
            outcome.value |= narrowing_of(pick.step, outcome.value.get("support", {}))
        return outcome

    def _reply(self, call: ModelCall) -> Outcome:
        name = call.step_name
        cue, why = self._replies.take(name), self._why_again.pop(name, None)
        if cue is None:
            asked = f"It was asked: {call.messages[-1].text}"
            self._run_out(self._replies, name, "replies", excerpt((why or asked).split("\n")))
        reply = cue.said
        self._compare_request(call, reply)
        plan = replace(plan_for(call, reply.mode, reply.native_tools), logprobs=call.wants_logprobs)
        if isinstance(reply.outcome, Failed):
            if reply.outcome.kind in TRANSIENT:
                tries = call.step.retries + 1
                self._why_again[name] = f"After `{reply.outcome.kind}`, each model gets {tries} tries in all."
            return replace(reply.outcome, model=reply.model, plan=plan)
        said = with_value(reply.outcome, reply.values[0], call.step, plan) if reply.values else reply.outcome
        replied = Replied(reply.model, plan, said, probability=reply.probability if plan.logprobs else None)
        return self._as_recorded(call, replied) if reply.request else replied

    def _as_recorded(self, call: ModelCall, replied: Replied) -> Replied:
        """A reply that could not be read when it was recorded is still followed by its repair."""
        following = self._replies.peek(call.step_name)
        if not (following and following.said.request):
            return replied
        request = tidy(following.said.request.value)
        past = PastReply(replied.model, replied.plan, replied.reply, sequel="repair")
        if fault := _UNREADABLE.search(request):
            return replace(past, words=fault[1])
        turn = read_turn(replied, call.step, call.tools, call.key.text)
        # Or else it was the step's own prompt for a repair, or a complaint about the value's type.
        step, reading = call.step, turn.reading
        is_echoed = f"{tidy(turn.written)}[" in request and not (step.memory or step.chat or step.rules)
        is_valid = reading and step.output and step.output.is_valid(reading.value)
        if is_echoed and is_valid and reading and reading.mends & NEWER_MENDS:
            self._reworded.add(call.step_name)
            return past
        return replied

    def _compare_request(self, call: ModelCall, reply: Reply) -> None:
        name, sent = call.step_name, self._transcript.news_in(call)
        if name in self._reworded:
            self._reworded.remove(name)
            return
        if reply.request is None or name in self._changed_steps:
            return
        if sent != (recorded := tidy(reply.request.value)):
            # The step's later requests would mostly repeat the same difference.
            self._changed_steps.add(name)
            message = f"Request {self._replies.given[name]} of `{name}` differs from the recorded one."
            diff = text_diff(recorded.rstrip(), sent.rstrip(), ("recorded", "sent now"))
            self.failures.append(Failure(reply.request.position, message, diff, is_diff=True))

    def _result(self, use: ToolUse) -> Outcome:
        cue = self._results.take(use.tool.name)
        if cue is None:
            detail = f"`{use.step_name}` called it with {shorten(dump_json(use.args), 300)}"
            self._run_out(self._results, use.tool.name, "tools", detail)
        return cue.said

    def _signature(self, lookup: ToolLookup) -> Outcome:
        name = lookup.tool.id if lookup.tool.id in self._case.signatures else lookup.tool.name
        script = self._case.signatures.get(name)
        if script is None or not script.cues:
            return Returned({})
        return (self._signatures.take(name) or script.cues[-1]).said

    def _answer(self, waiting: Waiting) -> Outcome:
        cue = None if waiting.id in self._left_open else self._answers.take(waiting.step)
        if cue is None or cue.said == PENDING:
            self._left_open.add(waiting.id)
            return PENDING
        if cue.said == Unanswered("timeout") and waiting.deadline is None:
            self._break_off(
                cue.position, f"This wait of `{waiting.step}` has no `timeout`, so none can pass."
            )
        return cue.said


def _fresh(outcome: Outcome) -> Outcome:
    return Returned(to_json(outcome.value)) if isinstance(outcome, Returned) else outcome


def as_in_a_test(pick: ShotPick) -> ShotPick:
    """Words stand in for embeddings, and the replies are scripted, so the rows get no say in the output."""
    return replace(pick, by_words=True, weighs=False)


def plan_for(call: ModelCall, mode: str | None = None, native_tools: bool = True) -> Plan:
    """The scripted model can do whatever the step names. Left to choose, it is prompted."""
    step = call.step
    chosen, native = mode or step.mode, native_tools and bool(call.tools) and step.mode != "prompted"
    if chosen == "tool" and step.output:
        return Plan("tool", "full", True, not step.chat)
    if chosen == "schema" and (step.output or (call.tools and not native)):
        return Plan("schema", "full", native)
    return Plan("prompted" if step.output else "text", None, native)


def with_value(reply: ModelReply, value: Json, step: PromptStep, plan: Plan) -> ModelReply:
    """The value and the text beside it, as a model that follows its instructions would write them."""
    if not step.output:
        return replace(reply, text=as_text(value))
    envelope = dump_json({**({"answer": reply.text} if reply.text else {}), "structured": value})
    if plan.mode == "tool":
        return replace(reply, text="", tool_calls=(ToolCall("", FINAL_TOOL, envelope),))
    if is_enveloped(step, plan):
        return replace(reply, text=envelope)
    written = dump_json(value)
    return replace(reply, text=f"{reply.text}\n\n```json\n{written}\n```" if reply.text else written)
