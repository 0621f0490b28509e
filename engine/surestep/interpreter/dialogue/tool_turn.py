"""Runs the tools that a model called in one turn, and answers every call."""

import json

from surestep.events import ToolCalled
from surestep.interpreter.context import Visit
from surestep.interpreter.fanout import side_by_side
from surestep.interpreter.keys import Key
from surestep.interpreter.routing import on_tool_result
from surestep.interpreter.stops import Degraded, Diverted, Errored, Stop, summarize
from surestep.interpreter.tool_use import use_tool
from surestep.interpreter.verdicts import verdict_on
from surestep.model import Message, ToolCall
from surestep.spec.compiled import PromptStep
from surestep.spelling import did_you_mean
from surestep.structured.asking.terms import OfferedTool
from surestep.structured.gate import Verdict, gate
from surestep.structured.reader import read_reply
from surestep.values import Json, as_text

CALLS_PER_TURN = 64


class ToolTurns:
    def __init__(self, visit: Visit, step: PromptStep, tools: tuple[OfferedTool, ...]) -> None:
        self.visit = visit
        self.step = step
        self.tools = {tool.name: tool for tool in tools}
        self._inherited: dict[str, Json] = {}
        self._in_doubt: set[str] = set()
        """Calls that gave no result, but may have had their effect."""

    def hand_over(self) -> None:
        """A fallback model that asks for a call which has already run is given that call's result."""
        for name, calls in self.visit.calls.items():
            self._inherited |= {_identity(name, call["args"]): call["result"] for call in calls}

    async def run(self, calls: list[ToolCall]) -> tuple[list[Message], Stop | None]:
        """The answers, and what ends the step if anything does. Raises `Suspended` for a person's say."""
        visit = self.visit
        key = visit.next_key("tools")
        forks = [visit.fork(visit.id, visit.budget) for _ in calls]
        done: dict[int, Json] = {}
        invalid: dict[int, Degraded] = {}
        in_doubt = frozenset(self._in_doubt)

        async def answer(index: int) -> Message:
            try:
                if index >= CALLS_PER_TURN:
                    raise _Refused(f"Only {CALLS_PER_TURN} tools can be called in one turn.")
                result, done[index] = await self._call(forks[index], key.call(index), calls[index], in_doubt)
            except _Refused as refusal:
                forks[index].emit(
                    ToolCalled, tool=calls[index].name, args=calls[index].arguments, error=str(refusal)
                )
                return _error(calls[index], str(refusal))
            except (Errored, Degraded) as trouble:
                if isinstance(trouble, Degraded) and trouble.kind == "invalid_output":
                    invalid[index] = trouble
                if trouble.detail:
                    forks[index].warn(f"{trouble.message} The log has its traceback.")
                    return _error(calls[index], f"The tool `{calls[index].name}` failed.")
                return _error(calls[index], trouble.message)
            return Message("tool", as_text(result), answers=calls[index])

        outcomes: dict[int, Message | Stop] = {}
        stop = await side_by_side(visit, key, len(calls), visit.step.concurrency, answer, outcomes)
        visit.branch.join([fork.branch for fork in forks])
        if stop:
            raise stop
        answers = [message for _, message in sorted(outcomes.items()) if isinstance(message, Message)]
        made = [(calls[index].name, call) for index, call in sorted(done.items()) if call]
        for name, call in made:
            visit.calls[name].append(call)
        for name, call in made:
            if decision := on_tool_result(visit, name, call["args"], call["result"]):
                return answers, Diverted(decision)
        return answers, invalid[min(invalid)] if invalid else None

    async def _call(
        self, visit: Visit, key: Key, call: ToolCall, in_doubt: frozenset[str]
    ) -> tuple[Json, Json]:
        """The result, and the entry for `calls` unless it is there already."""
        tool = self.tools.get(call.name)
        if tool is None:
            hint = did_you_mean(call.name, self.tools) or f" The tools are: {', '.join(self.tools)}."
            raise _Refused(f"There is no tool `{call.name}`.{hint}")
        verdict = verdict_on(visit, key.then("reading"), call.arguments, lambda: _arguments(call, tool))
        if not verdict.ok:
            raise _Refused(f"The arguments are not valid: {summarize(verdict.problems)}")
        identity, declared = _identity(call.name, verdict.value), self.step.tools[call.name]
        if identity in self._inherited:
            # It may be polling, which is safe only with a tool that is idempotent.
            return (self._inherited.pop(identity) if declared.idempotent else self._inherited[identity]), None
        if identity in in_doubt and not visit.has(key.then("start", 0)):
            raise _Refused("The same call may already have had its effect, so it was not made again.")
        try:
            result = await use_tool(visit, key, declared, verdict.value)
        except Errored as error:
            if error.kind in ("timeout", "outage") and not (declared.idempotent or declared.confirm):
                self._in_doubt.add(identity)
            raise
        return result, {"args": verdict.value, "result": result}


class _Refused(Exception):
    """A call that was not made."""


def _arguments(call: ToolCall, tool: OfferedTool) -> Verdict:
    reading = read_reply(call.arguments.strip() or "{}", tool.input)
    return Verdict(None, reading.problems) if reading.problems else gate(reading.value, tool.input)


def _error(call: ToolCall, text: str) -> Message:
    return Message("tool", f"Error: {text}", answers=call, from_engine=True)


def _identity(name: str, args: Json) -> str:
    return json.dumps([name, args], sort_keys=True)
