"""The most that one run can take: every route to its `max`, and every repair, retry and fallback used up."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from surestep.check.flow.graph import Edge, Graph, finishing_order
from surestep.expr import Expression, ExpressionError
from surestep.rows.fields import Field
from surestep.spec.compiled import (
    CallStep,
    Flow,
    ParallelStep,
    PromptStep,
    Step,
    Tool,
    WorkflowSource,
    WorkflowStep,
)
from surestep.structured.gate import with_item
from surestep.values import Json

Known = Mapping[str, Json]
"""The names in scope whose values are known before the run."""

_REFUSABLE = ("schema", "tools", "tool_choice")
_PATH = re.compile(r"\s*(?:input|steps\.(?P<step>\w+)\.output)(?P<keys>(?:\.\w+)*)\s*")


@dataclass(frozen=True, slots=True)
class Most:
    """An upper bound. It is infinite just if it has `causes`, each a sentence."""

    amount: float = 0
    causes: frozenset[str] = frozenset()

    @classmethod
    def unbounded(cls, cause: str) -> "Most":
        return cls(math.inf, frozenset([cause]))

    def __add__(self, other: "Most") -> "Most":
        return Most(self.amount + other.amount, self.causes | other.causes)

    def __mul__(self, other: "Most") -> "Most":
        if not self.amount or not other.amount:
            return Most()
        return Most(self.amount * other.amount, self.causes | other.causes)

    def __or__(self, other: "Most") -> "Most":
        return Most(max(self.amount, other.amount), self.causes | other.causes)

    def within(self, limit: float | None) -> "Most":
        return self if limit is None or self.amount <= limit else Most(limit)


@dataclass(frozen=True, slots=True)
class WorstCase:
    replies: Most = Most()
    """The model calls that are answered, and so paid for."""
    model_calls: Most = Most()
    """Those that fail too."""
    tool_calls: Most = Most()
    cost: Most = Most()

    def __iter__(self) -> Iterator[Most]:
        return iter((self.replies, self.model_calls, self.tool_calls, self.cost))

    def __add__(self, other: "WorstCase") -> "WorstCase":
        return WorstCase(*map(Most.__add__, self, other))

    def __or__(self, other: "WorstCase") -> "WorstCase":
        return WorstCase(*map(Most.__or__, self, other))

    def __mul__(self, times: Most) -> "WorstCase":
        return WorstCase(*(most * times for most in self))


@dataclass
class Counting:
    """`price_of` gives the most that one reply to a step can cost, by the index of its model."""

    price_of: Callable[[PromptStep, int, Known], Most]
    _graphs: dict[Flow, tuple[Graph, list[list[str]]]] = field(default_factory=dict)
    _called: dict[Flow, WorstCase] = field(default_factory=dict)

    def of_run(self, flow: Flow, known: Known, limits: Mapping[str, float]) -> WorstCase:
        """`known` has `input`, or nothing. `limits` replace the file's; the engine's defaults don't count.

        A `cost` limit is looked at before each call, so the calls under way may take a run past it.
        """
        limits = {**flow.limits, **limits}
        if flow not in self._graphs:
            self._graphs[flow] = (graph := Graph(flow)), list(graph.components())
        graph, groups = self._graphs[flow]
        onward: dict[str, WorstCase] = {}
        for group in reversed(groups):
            within, after = WorstCase(), WorstCase()
            for name, visits in _visits(graph, group, known).items():
                within += self._of_step(flow, flow.steps[name], known) * visits.within(limits.get("steps"))
                for target in graph.targets(name):
                    after |= onward.get(target, after)
            onward |= dict.fromkeys(group, within + after)
        most, calls = onward[flow.start], limits.get("model_calls")
        calls = calls and math.ceil(calls)
        cost = most.cost.within(limits.get("cost"))
        return WorstCase(most.replies.within(calls), most.model_calls.within(calls), most.tool_calls, cost)

    def _of_step(self, flow: Flow, step: Step, known: Known) -> WorstCase:
        if step.each is None:
            return self._of_item(flow, step, known)
        if isinstance(items := _value_of(step.each, known), list):
            scopes = (with_item(known, step.item_name, item, index) for index, item in enumerate(items))
            return _total(self._of_item(flow, step, scope) for scope in scopes)
        return self._of_item(flow, step, known) * _most_items(flow, step, step.each)

    def _of_item(self, flow: Flow, step: Step, known: Known) -> WorstCase:
        match step:
            case PromptStep():
                models = (self._of_model(step, choice, known) for choice in range(len(step.models)))
                return _total(models) * Most(step.votes or 1) + _of_embedding(step)
            case CallStep():
                return self._of_tool(step, step.tool)
            case WorkflowStep():
                return self._of_called(step.workflow)
            case ParallelStep():
                return _total(self._of_step(flow, branch, known) for branch in step.branches.values())
        return WorstCase()

    def _of_model(self, step: PromptStep, choice: int, known: Known) -> WorstCase:
        replies = Most(1 + step.repairs * bool(step.output or step.rules) + step.max_turns * bool(step.tools))
        if step.chat:
            replies = Most.unbounded(
                f"`{step.name}` is a chat, which goes on for as long as the person does."
            )
        # A provider may refuse each way of asking once, and is then asked in another.
        refusals = Most(len(_REFUSABLE) * bool(step.tools or (step.output and step.mode != "prompted")))
        refusals += Most(step.reads_confidence and (step.votes or 1) == 1)
        calls = (replies + refusals) * Most(1 + step.retries)
        tools = _total(self._of_tool(step, tool) for tool in step.tools.values())
        any_number = Most.unbounded(f"The model of `{step.name}` may call any number of tools in one turn.")
        return (
            WorstCase(replies, calls, cost=replies * self.price_of(step, choice, known)) + tools * any_number
        )

    def _of_tool(self, step: Step, tool: Tool) -> WorstCase:
        once = WorstCase(tool_calls=Most(1))
        if isinstance(tool.source, WorkflowSource):
            once += self._of_called(tool.source.flow)
        return once * Most(1 + step.retries * tool.idempotent)

    def _of_called(self, flow: Flow) -> WorstCase:
        if flow not in self._called:
            self._called[flow] = self.of_run(flow, {}, {})
        return self._called[flow]


def _of_embedding(step: PromptStep) -> WorstCase:
    embed = step.shots.embed if step.shots and step.shots.count else None
    if not (embed and embed.model) or (embed.model.fixed_text or "").strip().startswith("local/"):
        return WorstCase()
    any_number = Most.unbounded(
        f"`{step.name}` pays to embed whichever rows of its `shots` are not yet cached."
    )
    return WorstCase(any_number, any_number, cost=any_number)


def _total(parts: Iterable[WorstCase]) -> WorstCase:
    return sum(parts, WorstCase())


def _visits(graph: Graph, group: list[str], known: Known) -> dict[str, Most]:
    """Of steps that lead to each other: one, and one more each time that a `max` lets the run come back."""
    edges = [edge for name in group for edge in graph.edges[name] if edge.to in group]

    def freely(name: str) -> list[str]:
        return [edge.to for edge in edges if edge.source == name and edge.way.max is None]

    visits = dict.fromkeys(group, Most(1))
    for edge in edges:
        reached = finishing_order([edge.to], freely, set())
        if edge.way.max is not None or edge.source in reached:
            again = _times_taken(edge, known)
            visits |= {name: visits[name] + again for name in reached}
    return visits


def _times_taken(edge: Edge, known: Known) -> Most:
    way = f"The way from `{edge.source}` to `{edge.to}`"
    if edge.way.max is None:
        return Most.unbounded(f"{way} is in a loop, and has no `max`.")
    most = _value_of(edge.way.max, known) if isinstance(edge.way.max, Expression) else edge.way.max
    if not isinstance(most, int | float):
        return Most.unbounded(f"{way} takes its `max` from the input.")
    return Most(max(math.floor(most), 0))


def _most_items(flow: Flow, step: Step, each: Expression) -> Most:
    if path := _PATH.fullmatch(each.source.text):
        source = flow.steps.get(path["step"] or "")
        schema = (source.output if source and not source.each else None) if path["step"] else flow.input
        found = Field(schema).find(path["keys"][1:]) if path["keys"] else Field(schema)
        if found and found.most_items is not None:
            return Most(found.most_items)
    return Most.unbounded(
        f"`{step.name}` runs for each of `{each.source.text.strip()}`, whose length is not known beforehand. "
        "Give that list `maxItems`."
    )


def _value_of(expression: Expression, known: Known) -> Json:
    """None if only a run can tell."""
    if expression.names <= known.keys() | expression.constants.keys():
        with suppress(ExpressionError):
            return expression.evaluate(known)
    return None
