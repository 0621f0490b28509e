"""The ways out of a step: its routes, and its `degrade` and `on_error` policies."""

from collections.abc import Collection, Mapping

from surestep.documents.nodes import FaultyNode, Node
from surestep.expr import Expression
from surestep.position import Position
from surestep.spec import format
from surestep.spec.compiled import (
    BrokenStep,
    End,
    Fail,
    Goto,
    Policy,
    PromptStep,
    Route,
    Skip,
    Step,
    Substitute,
)
from surestep.spec.compiler import Compiler, nothing_at
from surestep.spec.section import Section
from surestep.spelling import correction, did_you_mean
from surestep.values import shorten

_POLICY_HINTS = {
    "end": "For a value, use `value`; to end the run with one, `goto` a `set` step.",
    "when": "A policy has no condition: `goto` a step whose routes decide.",
}


def unknown_way(position: Position) -> Goto:
    """Stands for a way out whose fault is already reported. No step has its name."""
    return Goto(step="", position=position)


class Exits:
    """Compiles the routes and policies of one workflow."""

    def __init__(self, compiler: Compiler, step_names: Collection[str]) -> None:
        self._compiler = compiler
        self._files = compiler.files
        self._step_names = step_names
        self._with_message: list[tuple[str, Position]] = []

    def route(self, node: Node, route_id: str, offered: Collection[str] | None) -> Route:
        """`offered` names the step's tools, and is None if they are not known."""
        section = Section(self._files, node, format.Route, "a route")
        choice = section.one_of("goto", "end", "fail")
        action: Goto | End | Fail
        if choice == "end" and (value := self._compiler.value_in(section, "end")):
            self._reject_beside(section, "end", "with", "message")
            action = End(value, section.get("exit"))
        else:
            if choice:
                section.reject(
                    "exit", f"`exit` goes with `end`, and means nothing beside `{choice}`. Remove it."
                )
            action = self._goto_or_fail(section, choice)
        when = self._compiler.expression_in(section, "when")
        after = self._after(section, offered)
        if when is None and (
            section.strays or not section.is_mapping or (after is None and "after" in section)
        ):
            when = Expression.broken(nothing_at(section.position))
        return Route(
            id=route_id,
            position=section.position,
            action=action,
            when=when,
            after=after,
            max=self._max(section),
        )

    def policy(self, parent: Section, key: str, step_id: str) -> Policy | None:
        node = parent.node(key)
        if node is None:
            return None
        section = Section(self._files, node, format.Policy, f"`{key}`", _POLICY_HINTS)
        choice = section.one_of("value", "skip", "goto", "fail")
        if choice not in (None, "goto"):
            self._reject_beside(section, choice, "with", "message", "max")
        action: Substitute | Skip | Goto | Fail
        if choice == "value" and (value := self._compiler.value_in(section, "value")):
            action = Substitute(value)
        elif choice == "skip" and section.get("skip"):
            action = Skip()
        else:
            action = self._goto_or_fail(section, choice)
        return Policy(
            id=f"{step_id}/{key}", position=parent.key_position(key), action=action, max=self._max(section)
        )

    def require_step(self, name: str, position: Position) -> None:
        if name not in self._step_names:
            advice, fix = did_you_mean(name, self._step_names), correction(name, self._step_names)
            if name.casefold() in ("end", "$end", "__end__"):
                advice, fix = " To end the run, use `end: VALUE` in place of `goto`.", None
            self._files.fail(position, "unknown-step", f"There is no step `{shorten(name)}`.{advice}", fix)

    def check_messages(self, steps: Mapping[str, Step]) -> None:
        for name, position in self._with_message:
            if name in steps and not isinstance(steps[name], PromptStep | BrokenStep):
                self._files.report(
                    position,
                    "format",
                    f"`message` is a turn for a model, and `{name}` is not a prompt step. Use `with`.",
                )

    def _goto_or_fail(self, section: Section, choice: str | None) -> Goto | Fail:
        if choice == "fail":
            self._reject_beside(section, "fail", "with", "message")
            return Fail(self._compiler.template(section.node("fail"), "`fail`"))
        state, message = (
            self._compiler.value_in(section, "with"),
            self._compiler.template_in(section, "message"),
        )
        name = section.get("goto")
        if choice != "goto" or name is None:
            return unknown_way(section.position)
        self.require_step(name, section.value_position("goto"))
        if message is not None:
            self._with_message.append((name, section.key_position("message")))
        return Goto(step=name, position=section.value_position("goto"), state=state, message=message)

    def _reject_beside(self, section: Section, choice: str | None, *keys: str) -> None:
        for key in keys:
            section.reject(key, f"`{key}` goes with `goto`, and means nothing beside `{choice}`. Remove it.")

    def _max(self, section: Section) -> int | Expression | None:
        node = section.node("max")
        if node is not None and not isinstance(node, FaultyNode) and isinstance(node.value, int):
            return node.value
        return self._compiler.expression_in(section, "max")

    def _after(self, section: Section, offered: Collection[str] | None) -> str | None:
        name: str | None = section.get("after")
        if name is not None and offered is not None and name not in offered:
            advice = did_you_mean(name, offered) or " `after` needs a prompt step that has it in its `tools`."
            message = f"This step offers no tool `{shorten(name)}`.{advice}"
            self._files.report(
                section.value_position("after"), "unknown-tool", message, correction(name, offered)
            )
        return name
