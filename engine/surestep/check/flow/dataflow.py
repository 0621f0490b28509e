"""Flow analysis: what `input`, `state` and `steps` hold on every way into each step, to a fixed point."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

from jinja2 import nodes

from surestep.check.flow.graph import Graph
from surestep.check.flow.liveness import Liveness
from surestep.check.flow.tools import check_tools
from surestep.check.flow.visit import Visit, visit
from surestep.check.flow.work import Jump
from surestep.check.infer import names
from surestep.check.infer.cases import (
    MOST_CASES,
    Case,
    Fact,
    Key,
    Left,
    Visits,
    by_outline,
    differences,
    merge,
    reduce_cases,
)
from surestep.check.infer.facts import handed_on
from surestep.check.infer.log import Log, Scoped
from surestep.check.infer.scope import Scope
from surestep.check.infer.step_types import NO_STEPS
from surestep.check.types.atoms import FAULTY, Type
from surestep.check.types.constants import types_of
from surestep.check.types.lattice import union, widen
from surestep.check.types.members import keys_of
from surestep.check.types.schemas import type_of_schema
from surestep.expr.tree import walk
from surestep.spec.compiled import Flow, Program, Step

_MOST_ALIKE = 4
_EXACT_ROUNDS = 3
_MARKED_ROUNDS = 12
"""After the exact rounds a growing range jumps to numbers that the loop tests; after these, to infinity."""


@dataclass(frozen=True)
class Analysis:
    """All that is known of one workflow file, for the rules to read."""

    graph: Graph
    entries: Mapping[str, Sequence[Case]]
    """By step, what holds on each way into it."""
    logs: Mapping[str, Log]
    """By step, that of the last pass over it."""
    tools: Log
    result: Type
    unattended: set[object]
    """The routes and policies that a run may take with no person's help."""

    @property
    def all_logs(self) -> list[Log]:
        return [self.tools, *self.logs.values()]


def scopes_in(analyses: Iterable[Analysis]) -> Iterator[Scoped]:
    return chain.from_iterable(log.scopes for analysis in analyses for log in analysis.all_logs)


def analyse_all(program: Program) -> list[Analysis]:
    """Each workflow once, however many steps run it, and after those that it runs. The root comes last."""
    analyses: dict[Flow, Analysis] = {}
    for flow in reversed(list(program.flows.values())):
        _result_of(analyses, flow)
    return list(analyses.values())


def _result_of(analyses: dict[Flow, Analysis], flow: Flow) -> Type:
    if flow not in analyses:
        analyses[flow] = _analyse(Graph(flow), partial(_result_of, analyses))
    return analyses[flow].result


def _analyse(graph: Graph, result_of: Callable[[Flow], Type]) -> Analysis:
    flow = graph.flow
    solver = _solved(graph, result_of, frozenset())
    # A key that looked misspelt may be one that another step is handed, which only a whole pass can tell.
    if any(not solver.handed.isdisjoint(log.misspelt_state) for log in solver.logs.values()):
        solver = _solved(graph, result_of, frozenset(solver.handed))
    result = FAULTY if graph.dangling or not solver.ends else union(*solver.ends)
    result = type_of_schema(flow.output) if flow.output else result
    return Analysis(graph, solver.entries, solver.logs, check_tools(flow), result, solver.unattended)


def _solved(graph: Graph, result_of: Callable[[Flow], Type], state_keys: frozenset[str]) -> "_Solver":
    solver = _Solver(graph, result_of, state_keys)
    for component in graph.components():
        solver.solve(component)
    # What a step is given is not known if no run reaches it, but the rest of it can still be checked.
    for name in graph.flow.steps:
        if name not in solver.logs:
            solver.visit_unreached(name)
    return solver


class _Solver:
    def __init__(self, graph: Graph, result_of: Callable[[Flow], Type], state_keys: frozenset[str]) -> None:
        self._state_keys = state_keys
        self._graph = graph
        self._flow = flow = graph.flow
        self._result_of = result_of
        self._liveness = Liveness(graph)
        self._at_start: dict[Key, Type] = {
            "input": names.input_of(flow),
            "state": names.NO_STATE,
            "run": names.RUN,
        }
        self._at_start.update(types_of(flow.constants).items())
        self._arrivals: dict[str, dict[str | None, list[Case]]] = {name: {} for name in flow.steps}
        """For each step, the cases that come from each other step."""
        self._arrivals.get(flow.start, {})[None] = [Case(self._at_start, NO_STEPS)]
        self._visited_with: dict[str, list[object]] = {}
        self._visits: dict[str, Visit] = {}
        """The latest of each step in the component that is being solved."""
        self.entries: dict[str, Sequence[Case]] = {}
        self.logs: dict[str, Log] = {}
        self.ends: list[Type] = []
        self.handed: set[str] = set()
        """The keys of every `state`."""
        self.unattended: set[object] = set()

    def solve(self, component: Sequence[str]) -> None:
        rank = {name: index for index, name in enumerate(component)}
        marks = partial(_marks, tuple(self._flow.steps[name] for name in component))
        heads = {
            target: _LoopHead(marks)
            for name in component
            for target in self._graph.targets(name)
            if rank.get(target, len(rank)) <= rank[name]
        }
        self._sweep(component, rank, heads, is_settled=not heads)
        postponed = [
            name for name in component if name in self._visits and self._visits[name].log.has_postponed
        ]
        self._visited_with.clear()
        self._sweep(postponed, rank, heads, is_settled=True)
        for name in component:
            del self._arrivals[name]
            if last := self._visits.pop(name, None):
                self._keep(name, last)
                self.ends += last.ends

    def _keep(self, name: str, last: Visit) -> None:
        self.logs[name] = last.log
        self.handed.update(key for jump in last.jumps for key in keys_of(jump.state))
        self.unattended.update(jump.edge for jump in last.jumps if jump.edge not in last.attended)

    def _sweep(
        self,
        first: Sequence[str],
        rank: dict[str, int],
        heads: dict[str, "_LoopHead"],
        is_settled: bool,
    ) -> None:
        """Goes through the steps in order, and again while an edge that leads back brings something new."""
        queue = [(0, rank[name], name) for name in first]
        queued = set(first)
        while queue:
            turn, place, name = heapq.heappop(queue)
            queued.remove(name)
            arriving = [case for cases in self._arrivals[name].values() for case in cases]
            cases = heads[name].absorb(arriving) if name in heads else reduce_cases(arriving, _MOST_ALIKE)
            entry: list[object] = [(case.known, case.steps) for case in cases]
            if not cases or entry == self._visited_with.get(name):
                continue
            self._visited_with[name] = entry
            is_first = name in heads and name not in self._visits and not is_settled
            self._visits[name] = self._visit(name, cases, Log(is_settled, rank if is_first else ()))
            for target in self._send(name, {key for case in cases for key in case.known}):
                if target in rank and target not in queued:
                    queued.add(target)
                    heapq.heappush(queue, (turn + (rank[target] <= place), rank[target], target))

    def _visit(self, name: str, cases: Sequence[Case], log: Log) -> Visit:
        scope = Scope(cases, name, self._flow.steps, state_keys=self._state_keys)
        self.entries[name] = cases
        return visit(self._flow, self._flow.steps[name], scope, log, self._result_of)

    def _send(self, name: str, inherited: set[Key]) -> list[str]:
        leaving: dict[str, list[Case]] = {}
        for jump in self._visits[name].jumps:
            if jump.to in self._flow.steps:
                facts = handed_on(jump.scope.cases, name, inherited)
                leaving.setdefault(jump.to, []).extend(
                    self._carried(name, jump, case, facts) for case in jump.scope.cases
                )
        for target, cases in leaving.items():
            self._arrivals[target][name] = cases
        return list(leaving)

    def _carried(self, name: str, jump: Jump, case: Case, facts: Mapping[Fact, Fact]) -> Case:
        known = {**self._at_start, "input": case.known["input"], "state": jump.state}
        for here, there in facts.items():
            known[there] = case.known[here]
        return Case(
            known, self._liveness.carried(case.steps, name, jump.to), Left(name, jump.how, case.trail)
        )

    def visit_unreached(self, name: str) -> None:
        unknown: list[Key] = ["state", *map(Visits, self._liveness.read_by(name))]
        case = Case(self._at_start, NO_STEPS).updated(dict.fromkeys(unknown, FAULTY), None)
        self._keep(name, self._visit(name, [case], Log()))


class _LoopHead:
    """A step that an edge leads back to. What holds there only grows, and is widened so that it stops."""

    def __init__(self, marks: Callable[[], Sequence[float]]) -> None:
        self._marks = marks
        self._seen: set[Case] = set()
        self._rounds: dict[Case, int] = {}
        """How often each of its cases has grown."""
        self._is_merged = False

    def absorb(self, arriving: Sequence[Case]) -> list[Case]:
        # Facts would have to be widened too, for little gain.
        news = [case.forgetting(("input", "steps")) for case in arriving if case not in self._seen]
        self._seen = set(arriving)
        news = [case for case in news if not any(map(case.is_like, self._rounds))]
        if not news or (len(news) == 1 and not self._rounds):
            self._rounds |= dict.fromkeys(news, 1)
            return list(self._rounds)
        cases = [*self._rounds, *news]
        groups = by_outline(cases)
        self._is_merged |= len(groups) > MOST_CASES
        self._rounds = dict(self._grown(group) for group in ([cases] if self._is_merged else groups))
        return list(self._rounds)

    def _grown(self, group: Sequence[Case]) -> tuple[Case, int]:
        old, new = group[0], merge(group)
        rounds = self._rounds.get(old, 0)
        changed = [] if new is old else differences([old, new])
        if not changed:
            return old, rounds or 1
        if rounds >= _EXACT_ROUNDS:
            used = self._marks() if rounds < _MARKED_ROUNDS else ()
            new = new.updated({key: widen(old.get(key), new.get(key), used) for key in changed}, new.trail)
        return new, rounds + 1


@lru_cache(maxsize=1)
def _marks(steps: Sequence[Step]) -> list[float]:
    conditions = (route.when.ast for step in steps for route in step.routes if route.when and route.when.ast)
    constants = (node.value for tree in conditions for node in walk(tree) if isinstance(node, nodes.Const))
    found = {value for value in constants if type(value) is int}
    return sorted({value + step for value in found for step in (-1, 0, 1)})
