"""The most tokens that a step's requests can have. A token is taken to be as short as a byte."""

from functools import lru_cache

from surestep.cost.bounds import ZERO, Most, greatest
from surestep.cost.expressions import Scope, size_of, size_of_text
from surestep.cost.paths import Paths
from surestep.cost.scopes import Scopes
from surestep.cost.sizes import Size, Within, either, text
from surestep.interpreter.dialogue.tool_turn import CALLS_PER_TURN
from surestep.model import Capabilities, Message
from surestep.problems import PROBLEMS_SHOWN
from surestep.spec.compiled import (
    CommandSource,
    HttpSource,
    Program,
    PromptStep,
    Step,
    WorkflowSource,
    with_branches,
)
from surestep.spec.schema import Schema
from surestep.spec.shot_rows import read_shots, reading_of
from surestep.structured.asking.plan import choose_plan
from surestep.structured.asking.request import build_request
from surestep.structured.asking.terms import OfferedTool, Prompt

_DECLARED = (HttpSource, CommandSource, WorkflowSource)
"""Other sources of tools describe themselves, once they are loaded."""
_TURN = 100
"""For the marks of a turn, and the form that the mode gives it."""
_COMPLAINT = 2_000
"""For telling the model what was wrong with a reply or a call, beside what is quoted."""
_CHOICE_COPIES = 3
"""In the instructions, the schema and a complaint."""


class Requests:
    def __init__(self, program: Program, paths: Paths, scopes: Scopes, faults: bool) -> None:
        self._program, self._paths, self._scopes, self._faults = program, paths, scopes, faults

    def first(self, step: PromptStep, scope: Scope, can: Capabilities) -> Most:
        """With all that tool turns add later."""
        system = size_of_text(step.system, scope).printed if step.system else ZERO
        choices = sum((size_of(choice.options, scope).json for choice in step.choices), ZERO)
        own = system + choices * _CHOICE_COPIES + _instructions(step, can) + self._shots(step)
        return own + (self._remembered(step.memory) if step.memory else self._said(step, scope))

    def repair(self, step: PromptStep, scope: Scope) -> Most:
        """The rejected reply, and the feedback on it, which may quote it."""
        reply = self._scopes.reply_bytes(step)
        any_text = text(Most.unbounded(step.position, f"A reply to `{step.name}` may be of any length."))
        scope = {**scope, "output": self._scopes.output_of(step, scope), "text": Within(any_text, reply)}
        feedback = reply + _COMPLAINT + (len(str(step.output.document)) if step.output else 0)
        for rule in step.rules:
            items = size_of(rule.each, scope) if rule.each else None
            inner = (
                {"index": Size(Most(10)), **scope, rule.item_name: either([items.item()])} if items else scope
            )
            feedback += size_of_text(rule.message, inner).printed * (
                items.length & PROBLEMS_SHOWN if items else 1
            )
        if step.repair_prompt:
            error = Within(Size(any_text.length), feedback * 2)
            feedback = size_of_text(step.repair_prompt, {**scope, "error": error}).printed
        return reply + feedback + 2 * _TURN

    def _said(self, step: PromptStep, scope: Scope) -> Most:
        """What one conversation adds to a history."""
        said = size_of_text(step.message, scope).printed if step.message else ZERO
        said |= self._scopes.message_to(step).printed
        said += size_of_text(step.prompt, scope).printed + _TURN
        if step.chat:
            said += Most.unbounded(
                step.position, f"What a person says to `{step.name}` may be of any length."
            )
        for entry in step.attach:
            said += Most.unbounded(
                entry.position, "Only the provider knows how many tokens an attachment has."
            )
        return said + self._tool_turns(step) if step.tools else said

    def _tool_turns(self, step: PromptStep) -> Most:
        results = greatest(self._scopes.result_of(tool).printed for tool in step.tools.values())
        for tool in step.tools.values():
            if not (tool.input and tool.description) and not isinstance(tool.source, _DECLARED):
                lack = f"What the model is told of `{tool.name}` is unknown. Add `description` and `input`."
                results += Most.unbounded(tool.position, lack)
        answer = (results | Most(_COMPLAINT * self._faults)) + _TURN
        turns = (step.max_turns + step.repairs) * len(step.models) if self._faults else step.max_turns
        return (self._scopes.reply_bytes(step) * 2 + answer * CALLS_PER_TURN) * turns

    def _remembered(self, memory: str) -> Most:
        """All that the steps which share it can say in a run."""

        def of(step: Step, scope: Scope) -> Most:
            if not any(getattr(part, "memory", None) == memory for part in with_branches(step)):
                return ZERO
            count, scope = self._scopes.of_any_item(step, scope)
            if isinstance(step, PromptStep):
                return (self._said(step, scope) + self._scopes.reply_bytes(step) + _TURN) * count
            return sum((of(branch, scope) for branch in getattr(step, "branches", {}).values()), ZERO) * count

        steps = (self._paths.flow.steps[name] for name in self._paths.reached)
        return sum(
            (of(step, self._scopes.of_step(step)) * self._paths.visits(step.name) for step in steps), ZERO
        )

    def _shots(self, step: PromptStep) -> int:
        if not (step.shots and step.shots.count):
            return 0
        found = read_shots(reading_of(self._program, step))
        return min(step.shots.count, len(found.rows)) * (found.longest + _TURN)


@lru_cache(maxsize=1024)
def _instructions(step: PromptStep, can: Capabilities) -> int:
    """What the engine adds to a prompt, in the wordiest of the modes that it may come down to."""
    any_object = Schema.from_json({"type": "object"})
    tools = tuple(
        OfferedTool(tool.name, tool.description or "", tool.input or any_object, tool.output)
        for tool in step.tools.values()
    )
    prompt = Prompt(step, step.name, (Message("user", ""),), 0, tools)
    refusals = ((), ("schema",), ("tools",), ("schema", "tools"))
    plans = {choose_plan(step, tools, step.mode, can, frozenset(refused)) for refused in refusals}
    requests = (build_request(prompt, plan, {}) for plan in plans)
    sizes = (
        len(f"{[m.text for m in one.messages]}{one.schema or ''}{one.tools or ''}".encode())
        for one in requests
    )
    return max(sizes) + _COMPLAINT * bool(tools)
