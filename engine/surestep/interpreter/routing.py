"""A step's routing table as its `on_response`: from a validated response to a transition."""

from contextlib import suppress

from surestep.events import RouteSkipped
from surestep.expr import Expression, ExpressionError, Scope
from surestep.interpreter.context import Frame, Produced, Visit
from surestep.interpreter.stops import Fatal
from surestep.interpreter.transitions import Abort, Decision, Finish, Go
from surestep.spec.compiled import End, Fail, Goto, Policy, Route
from surestep.values import Json, dump_json


def on_response(visit: Visit, produced: Produced) -> Decision:
    step = visit.step
    if step.routes:
        scope = {
            **visit.scope,
            "steps": visit.frame.steps,
            "output": produced.output,
            "text": produced.text,
            "calls": visit.calls,
        }
        if step.has_confidence:
            scope["confidence"] = produced.confidence
        if decision := _first_match(visit, None, scope):
            return decision
        if any(route.after is None for route in step.routes):
            raise Fatal("no_route", f"{step.position}: no route takes {dump_json(produced.output)[:200]}")
    return Decision(Finish(produced.output))


def on_tool_result(visit: Visit, tool: str, args: Json, result: Json) -> Decision | None:
    scope = {**visit.scope, "args": args, "result": result, "calls": visit.calls, "text": ""}
    return _first_match(visit, tool, scope)


def _first_match(visit: Visit, after: str | None, scope: Scope) -> Decision | None:
    for route in visit.step.routes:
        if route.after != after:
            continue
        if not is_open(visit.frame, route):
            # Only to tell of it: a route that is used up has no say, and so no faults.
            with suppress(ExpressionError):
                if visit.heard and (not route.when or route.when.test(scope)):
                    tell_skipped(visit, route)
        elif not route.when or route.when.test(scope):
            when, exit = route.when.source.text if route.when else None, getattr(route.action, "exit", None)
            return Decision(transition_of(route.action, scope), route.id, when, exit)
    return None


def tell_skipped(visit: Visit, edge: Route | Policy) -> None:
    to = edge.action.step if isinstance(edge.action, Goto) else None
    visit.emit(RouteSkipped, route=edge.id, to=to, taken=visit.frame.taken.get(edge.id, 0))


def is_open(frame: Frame, edge: Route | Policy) -> bool:
    """Whether its `max` lets the run take it once more."""
    if edge.max is None:
        return True
    if not isinstance(edge.max, Expression):
        return frame.taken.get(edge.id, 0) < edge.max
    most = edge.max.evaluate({"input": frame.input})
    if isinstance(most, bool) or not isinstance(most, int | float):
        raise ExpressionError(f"`max` must be a number, not {dump_json(most)[:200]}", edge.max.position)
    return frame.taken.get(edge.id, 0) + 1 <= most


def transition_of(action: Goto | End | Fail, scope: Scope) -> Go | Finish | Abort:
    if isinstance(action, Goto):
        state = action.state.evaluate(scope) if action.state else {}
        return Go(action.step, state, action.message.render(scope) if action.message else None)
    if isinstance(action, End):
        return Finish(action.value.evaluate(scope))
    return Abort(action.message.render(scope))
