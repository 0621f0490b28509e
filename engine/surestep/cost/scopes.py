"""The size of each name that a step can read: where it comes from, followed back through the flow."""

from collections.abc import Callable, Hashable
from functools import partial

from surestep.cost.bounds import Most
from surestep.cost.expressions import Scope, size_of, size_of_text, size_of_value
from surestep.cost.paths import Paths, Way
from surestep.cost.schemas import size_of_schema
from surestep.cost.sizes import (
    BOOLEAN,
    NULL,
    Both,
    Exact,
    Size,
    Within,
    alternatives,
    either,
    list_of,
    number,
    record,
    text,
)
from surestep.expr import ObjectValue
from surestep.position import Position
from surestep.spec.compiled import (
    CallStep,
    CommandSource,
    Goto,
    ParallelStep,
    Program,
    PromptStep,
    Route,
    SetStep,
    Step,
    Substitute,
    Tool,
    WaitStep,
    WorkflowStep,
    with_branches,
)
from surestep.spec.names import tools_of
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import walk
from surestep.structured.gate import with_item

_RUN = record({"id": text(Most(200)), "now": text(Most(40)), "today": text(Most(10))})


class _Table(Size):
    """An object whose members are worked out only when they are read."""

    def __init__(self, whole: Most, look_up: Callable[[str], Size]) -> None:
        super().__init__(whole)
        self._look_up, self._whole = look_up, Size(whole)

    def item(self) -> Size:
        return self._whole

    def member(self, key: str | None) -> Size:
        return self._whole if key is None else self._look_up(key)


class _Pending(Size):
    """Stands for a value while its own size is being worked out."""


class Scopes:
    """Of one call of a workflow. `reply_bytes` bounds what a step's model writes."""

    def __init__(
        self, program: Program, paths: Paths, input: Size, reply_bytes: Callable[[PromptStep], Most]
    ) -> None:
        self._program, self._paths, self._input, self.reply_bytes = program, paths, input, reply_bytes
        self._flow = paths.flow
        self._found: dict[Hashable, Size] = {}
        self._scopes: dict[Step, Scope] = {}

    def of_step(self, step: Step) -> Scope:
        """For a step of the flow, and not a branch."""
        if step not in self._scopes:
            whole = partial(_read_whole, step.position)
            self._scopes[step] = {
                "input": self._input,
                "run": _RUN,
                "state": _Table(whole("state"), partial(self._state, step)),
                "steps": _Table(whole("steps"), self._finished),
            }
        return self._scopes[step]

    def of_item(self, step: Step, scope: Scope, items: Size, item: Size) -> Scope:
        scope = with_item(scope, step.item_name, item, number(items.length, 0))  # type: ignore[arg-type]
        if step.carry:
            first, unknown = size_of_value(step.carry, scope), _grows(step.position, "carry")
            carried = self._one_output(step, {**scope, "carry": Size(unknown)})
            scope["carry"] = either([first, carried])
        return scope

    def of_any_item(self, step: Step, scope: Scope) -> tuple[Most, Scope]:
        """How many times one visit does the step's work, and what that work can read."""
        if not step.each:
            return Most(1), scope
        items = size_of(step.each, scope)
        return items.length, self.of_item(step, scope, items, either([items.item()]))

    def message_to(self, step: Step) -> Size:
        """What a route may say to it."""
        return either(
            size_of_text(way.action.message, self._of_way(source, way))
            for source, way in self._paths.into(step.name)
            if isinstance(way.action, Goto) and way.action.message
        )

    def described(self, schema: Schema | None, name: str, user: Position, advice: str) -> Size:
        if schema is None:
            return Size(Most.unbounded(user, f"`{name}` may be of any size. {advice}"))
        return size_of_schema(self._program, schema, name, user)

    def output_of(self, step: Step, scope: Scope) -> Size:
        """Of one visit, without what a policy puts in its place."""
        name = f"steps.{step.name}.output"
        schema = self.described(step.output, name, step.position, "Give this step an `output` with a bound.")
        match step:
            case PromptStep():
                any_text = f"`{name}` may be of any length. Give this step an `output` with `maxLength`."
                said = schema if step.output else text(Most.unbounded(step.position, any_text))
                return Within(said, self.reply_bytes(step) + _default_bytes(step.output))
            case SetStep():
                given = size_of_value(step.value, scope)
            case CallStep():
                given = self.result_of(step.tool)
            case WorkflowStep() if step.workflow.output:
                given = self.described(step.workflow.output, name, step.position, "")
            case ParallelStep():
                given = record({key: self._output(branch, scope) for key, branch in step.branches.items()})
            case WaitStep():
                given = NULL
            case _:
                return schema
        return passed(given, schema, step.output)

    def result_of(self, tool: Tool) -> Size:
        advice = "Give this tool an `output` with a bound."
        if not tool.ok:
            return self.described(tool.output, f"{tool.name}()", tool.position, advice)
        is_command = isinstance(tool.source, CommandSource)
        own, other = ("stdout", "stderr") if is_command else ("body", "headers")
        # No schema of the author's describes this part, so there is no place for a bound.
        lack = (
            f"`{tool.name}().{other}` may be of any size. "
            f"Let a model read only `status` and `{own}`, or take `ok` off this tool."
        )
        return record(
            {
                "status": either(map(Exact, (0, *tool.ok))) if is_command else number(Most(599), 100),
                own: self.described(tool.content, f"{tool.name}().{own}", tool.position, advice),
                other: Size(Most.unbounded(tool.position, lack)),
            }
        )

    def _one_output(self, step: Step, scope: Scope) -> Size:
        values = [
            size_of_value(policy.action.value, scope)
            for policy in step.policies
            if isinstance(policy.action, Substitute)
        ]
        schema = step.output and size_of_schema(
            self._program, step.output, f"steps.{step.name}.output", step.position
        )
        substitutes = [passed(value, schema or value, step.output) for value in values]
        return either([self.output_of(step, scope), *substitutes])

    def _output(self, step: Step, scope: Scope) -> Size:
        count, inner = self.of_any_item(step, scope)
        if step.carry:
            return inner["carry"]
        one = self._one_output(step, inner)
        return list_of(one, count) if step.each else one

    def _text(self, step: Step, scope: Scope) -> Size:
        if not isinstance(step, PromptStep):
            return _unknown(step.position, f"steps.{step.name}.text")
        count, inner = self.of_any_item(step, scope)
        printed = self.reply_bytes(step) | (Most() if step.output else self._one_output(step, inner).printed)
        return Within(text(_unknown(step.position, "text").length), (printed + 2) * count)

    def _finished(self, name: str) -> Size:
        step = self._flow.steps.get(name)
        if step is None:
            return NULL
        return _Table(_read_whole(step.position, f"steps.{name}"), partial(self._of_finished, step))

    def _of_finished(self, step: Step, key: str) -> Size:
        scope = self.of_step(step)
        match key:
            case "output":
                find = partial(self._output, step, scope)
                return either([self._once(step, f"steps.{step.name}.output", find), NULL])
            case "text":
                return self._once(step, f"steps.{step.name}.text", partial(self._text, step, scope))
            case "history":
                return list_of(self._of_finished(step, "output"), self._paths.visits(step.name))
            case "visits":
                return number(self._paths.visits(step.name), 0)
            case "confidence":
                return number(Most(1), 0)
            case "degraded":
                return BOOLEAN
            case "items":
                return self._once(step, f"steps.{step.name}.items", partial(self._items, step, scope))
        return _unknown(step.position, f"steps.{step.name}.{key}")

    def _items(self, step: Step, scope: Scope) -> Size:
        count, inner = self.of_any_item(step, scope)
        entry = {
            "item": inner.get(step.item_name, NULL),
            "index": number(count, 0),
            "output": either([self._one_output(step, inner), NULL]),
            "error": _unknown(step.position, f"steps.{step.name}.items[].error"),
            "confidence": number(Most(1), 0),
        }
        return list_of(record(entry), count)

    def _state(self, step: Step, key: str) -> Size:
        def sent(source: Step, way: Way) -> Size:
            assert isinstance(way.action, Goto)
            value, scope = way.action.state, self._of_way(source, way)
            if isinstance(value, ObjectValue):
                return size_of_value(value.members[key], scope) if key in value.members else NULL
            return size_of_value(value, scope).member(key) if value else NULL

        def find() -> Size:
            return either([NULL, *(sent(source, way) for source, way in self._paths.into(step.name))])

        return self._once(step, f"state.{key}", find)

    def _of_way(self, step: Step, way: Way) -> Scope:
        scope = {**self.of_step(step), "confidence": number(Most(1), 0)}
        if not isinstance(way, Route):
            owner = next(part for part in with_branches(step) if way in part.policies)
            inner = self.of_any_item(step, scope)[1]
            return inner if owner is step else self.of_any_item(owner, inner)[1]
        if way.after:
            tool = next(tool for tool in tools_of(step) if tool.name == way.after)
            args = self.described(
                tool.input, "args", tool.position, "Give this tool an `input` with a bound."
            )
            return {**self.of_any_item(step, scope)[1], "args": args, "result": self.result_of(tool)}
        read = [*(way.action.state.templates() if way.action.state else ()), way.action.message]  # type: ignore[union-attr]
        names = {name for template in read if template for name in template.names}
        return scope | {name: self._of_finished(step, name) for name in names & {"output", "text"}}

    def _once(self, step: Step, name: str, find: Callable[[], Size]) -> Size:
        """A value that is only handed round a loop stays as it was. One that is made from itself may grow."""
        key = step, name
        if key in self._found:
            return self._found[key]
        pending = self._found[key] = _Pending(_grows(step.position, name))
        sizes = [size for size in alternatives(find()) if size is not pending]
        found = self._found[key] = either(sizes)
        if any(isinstance(size, _Pending) for size in sizes):
            del self._found[key]
        return found


def passed(given: Size, described: Size, schema: Schema | None) -> Size:
    """The value as it leaves the gate, which fills in defaults."""
    if schema is None:
        return given
    return described if _default_bytes(schema) else Both(described, given)


def _default_bytes(schema: Schema | None) -> float:
    nodes = walk(schema.document) if schema else ()
    return sum(Exact(node["default"]).json.amount for node in nodes if "default" in node)


def _unknown(position: Position, name: str) -> Size:
    return Size(Most.unbounded(position, f"No bound is known for `{name}`. Cut it with `truncate`."))


def _read_whole(position: Position, name: str) -> Most:
    return Most.unbounded(position, f"`{name}` is read as a whole. Read its fields instead.")


def _grows(position: Position, name: str) -> Most:
    return Most.unbounded(
        position, f"`{name}` may grow each time round. Pass it through an `output` with a bound."
    )
