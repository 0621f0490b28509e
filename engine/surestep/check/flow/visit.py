"""One pass over a top-level step: from what holds on the way in, to what holds on each way out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from surestep.check.flow.kinds import DEGRADED, Done, calls_of
from surestep.check.flow.routes import Table
from surestep.check.flow.work import Jump, Work
from surestep.check.infer import names
from surestep.check.infer.assignability import check_type, check_value
from surestep.check.infer.cases import Case, Visits, differences, merge
from surestep.check.infer.facts import after_a_visit
from surestep.check.infer.log import Log
from surestep.check.infer.memberships import before_a_visit
from surestep.check.infer.scope import Scope
from surestep.check.infer.templates import check_template
from surestep.check.types.atoms import (
    BOOLEAN,
    COUNT,
    FALSE,
    FAULTY,
    TEXT,
    TRUE,
    Null,
    Type,
    at_least,
    counts,
    list_of,
    record,
)
from surestep.check.types.lattice import union
from surestep.check.types.members import field as field_of
from surestep.check.types.members import items_of
from surestep.check.types.narrowing import by_truth
from surestep.check.types.schemas import type_for_schema
from surestep.spec.compiled import AskStep, BrokenStep, End, Flow, Goto, PromptStep, Route, SetStep, Step
from surestep.spec.names import tools_of
from surestep.spec.sources import sources_in

_RESULT_SCHEMA = "the workflow's `output`"
_OWN_FIELDS = frozenset(("output", "text", "calls"))


@dataclass
class Visit:
    log: Log
    jumps: list[Jump] = field(default_factory=list)
    """In the scope of each, the step has finished."""
    ends: list[Type] = field(default_factory=list)
    attended: set[object] = field(default_factory=set)
    """The edges that a run can take only after a person has acted."""


def visit(flow: Flow, step: Step, scope: Scope, log: Log, result_of: Callable[[Flow], Type]) -> Visit:
    scope = scope.having([before_a_visit(case, step.name) for case in scope.cases])
    return _Visitor(flow, step, Work(log, result_of)).visit(scope)


class _Visitor:
    def __init__(self, flow: Flow, step: Step, work: Work) -> None:
        self._flow = flow
        self._step = step
        self._work = work
        self._log = work.log
        self._visit = Visit(work.log)
        self._scored = {"confidence": names.CONFIDENCE} if step.has_confidence and not step.each else {}

    def visit(self, scope: Scope) -> Visit:
        done = self._work.perform(self._step, scope)
        for jump in self._work.jumps:
            self._leave_early(jump, f"the step gives no output when its `{jump.how}` takes over", TRUE, done)
        self._after_routes(scope, done)
        self._routes(scope, done)
        if isinstance(self._step, AskStep) and not done.may_be_empty:
            self._visit.attended.update(jump.edge for jump in self._visit.jumps)
        return self._visit

    def _after_routes(self, scope: Scope, done: Done) -> None:
        step = self._step
        tools = {tool.name: tool for tool in tools_of(step)}
        for name in dict.fromkeys(route.after for route in step.routes if route.after is not None):
            tool = tools.get(name)
            inner = scope.bind(
                args=names.args_of(tool) if tool else FAULTY,
                result=names.result_of(tool) if tool else FAULTY,
                calls=names.calls_of(tools.values(), {name: at_least(1)}) if tool else FAULTY,
                text=TEXT,
            )
            for jump in self._try(
                Table(inner, self._log), [each for each in step.routes if each.after == name]
            ):
                self._leave_early(
                    jump, "the step gives no output when an `after` route leaves it", FALSE, done
                )
                # A chat's model may finish before the person says a word, but not get round a `confirm`.
                if isinstance(step, PromptStep) and step.chat and tool and tool.confirm:
                    self._visit.attended.add(jump.edge)

    def _routes(self, entry: Scope, done: Done) -> None:
        step = self._step
        routes = [route for route in step.routes if route.after is None]
        if not done.scope:
            if routes:
                message = (
                    "No run takes this route, because a chat step with no `output` leaves only by "
                    "`after` routes. Give the step an `output`."
                )
                self._log.report(routes[0].position, "dead-route", message)
                unreached = replace(entry.bind(output=FAULTY, text=TEXT, calls=calls_of(step)), is_dead=True)
                self._try(Table(unreached.bind(**self._scored), self._log), routes)
            return
        if not routes:
            self._end_on_output(done.scope.read("output"))
            return
        cases = done.scope.cases
        if len(cases) > 1 and differences(cases) == ["state"] and not _mention_state(step.routes):
            cases = [merge(cases)]
        cases = [
            self._finished(case, "finished", case.get("output"), case.get(DEGRADED), done.items)
            for case in cases
        ]
        scope = done.scope.having(cases)
        scope = scope.bind(**self._scored) if self._scored else scope
        table = Table(scope.with_aliases(_OWN_FIELDS.union(self._scored)), self._log)
        if loop := self._log.loop:
            while routes and not (isinstance(action := routes[-1].action, Goto) and action.step in loop):
                routes.pop()
        self._visit.jumps += self._try(table, routes)
        if not loop:
            table.require_complete(step, routes)

    def _try(self, table: Table, routes: Sequence[Route]) -> list[Jump]:
        jumps = []
        for route in routes:
            if table.rest:
                self._work.check_max(route, table.rest)
            scope, action = table.take(route), route.action
            if isinstance(action, Goto):
                jump = self._work.jump(route, action, scope, f"after {route.after}" if route.after else "")
                jumps += [] if scope.is_dead else [jump]
            elif isinstance(action, End):
                found = check_value(action.value, scope, self._log, self._flow.output, _RESULT_SCHEMA)
                self._visit.ends += [] if scope.is_dead else [found]
            else:
                check_template(action.message, scope, self._log)
        return jumps

    def _end_on_output(self, output: Type) -> None:
        step, schema = self._step, self._flow.output
        self._visit.ends.append(output)
        if schema is not None and not isinstance(step, BrokenStep):
            value = step.value if isinstance(step, SetStep) and not (step.output or step.each) else None
            lead = f"`{step.name}` has no routes, so it ends the run, but its output"
            check_type(output, step.position, self._log, type_for_schema(schema), _RESULT_SCHEMA, value, lead)

    def _leave_early(self, jump: Jump, why: str, degraded: Type, done: Done) -> None:
        # Only an `after` route's own `calls` are those of the whole step.
        scope = jump.scope if isinstance(jump.edge, Route) else jump.scope.bind(calls=calls_of(self._step))
        cases = [
            self._finished(case, "diverted", Type([Null(why)]), degraded, done.items_so_far)
            for case in scope.cases
        ]
        self._visit.jumps.append(Jump(jump.edge, jump.to, scope.having(cases), jump.state, jump.how))

    def _finished(self, case: Case, form: str, output: Type, degraded: Type, items: Type | None) -> Case:
        key = Visits(self._step.name)
        if isinstance(self._step, BrokenStep):
            items = FAULTY
        before = case.get(key)
        outputs = union(items_of(field_of(before, "history")), output) if self._flow.keeps_history else None
        finished = _record(
            form,
            field_of(before, "visits"),
            output,
            degraded,
            case.get("calls"),
            items,
            outputs,
            self._scored.get("confidence"),
        )
        return after_a_visit(case, self._step.name).narrow(key, finished)


@lru_cache(maxsize=4096)
def _record(
    form: str,
    before: Type,
    output: Type,
    degraded: Type,
    calls: Type,
    items: Type | None,
    outputs: Type | None,
    confidence: Type | None,
) -> Type:
    """`steps.NAME` after a visit, where `before` is the count of visits until then."""
    visits = union(
        *(count for was, count in ((False, counts(1, 1)), (True, counts(2))) if by_truth(before, was))
    )
    fields = {
        "visits": Type(visits, COUNT),
        "degraded": Type(degraded, BOOLEAN),
        **({"items": items} if items else {}),
        **({"confidence": confidence} if confidence else {}),
        **({"history": list_of(outputs, Type(visits, COUNT))} if outputs else {}),
    }
    return record(form, output=output, text=TEXT, calls=calls, **fields)


def _mention_state(routes: tuple[Route, ...]) -> bool:
    """If they don't, the ways into their step need not be kept apart for them."""
    return any("state" in each.source.text for each in sources_in(routes))
