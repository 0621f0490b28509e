"""A table of routes: `missing-route` and `dead-route`."""

from collections.abc import Iterator, Sequence
from functools import partial

from surestep.check.infer.cases import Case, Visits
from surestep.check.infer.checker import Checker
from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.guards import BUDGET
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.types.atoms import UNLISTED
from surestep.check.types.display import example
from surestep.check.types.members import field
from surestep.check.types.narrowing import by_field, by_truth
from surestep.expr import Expression
from surestep.spec.compiled import Goto, Route, Step

_MOST_BOUNDED = 4
"""How many routes with `max` are followed into those below, which keeps a long table's cost linear."""


class Table:
    """Tries routes in their order, as a run does, on every case at once."""

    def __init__(self, scope: Scope, log: Log) -> None:
        self._whole = scope
        self._log = log
        self._checks: list[Checker] = []
        self._bounded: list[tuple[Visits, Expression | None]] = []
        """The destination and the condition of each route so far that has a fixed `max`."""
        self._is_spent = False
        self.rest = scope
        """What no route has taken yet."""

    def take(self, route: Route) -> Scope:
        """The scope of the route's own values, which is dead if no run takes it."""
        reached = self.rest.or_dead(self._whole)
        taken, others = self.rest, self.rest.having([])
        if route.when:
            check = ExpressionChecker(route.when, self._log)
            self._checks.append(check)
            self._log.enter(route.when, reached)
            if route.when.ast:
                check.test(route.when.ast, self._past_each_max(reached))
            taken, others = check.guards.split(route.when.ast, self.rest)
        if not taken and not self._is_spent and not self._whole.is_dead:
            self._report_dead(route)
        self._is_spent = not self.rest
        # A route with `max` is skipped once it is used up, whatever its condition.
        if route.max is None:
            self.rest = others
        taken = self._past_each_max(taken)
        if isinstance(route.action, Goto) and isinstance(route.max, int) and route.max > 0:
            self._bounded.append((Visits(route.action.step), route.when))
        return taken.or_dead(reached)

    def _past_each_max(self, scope: Scope) -> Scope:
        """A route above that matches is used up, so its destination has run.

        This never decides whether a route is dead: the default that a `max` calls for is no mistake.
        """
        for target, when in self._bounded[-_MOST_BOUNDED:]:
            if any(target.step in case.steps for case in scope.cases) and _may_have_run_or_not(target, scope):
                matching, others = scope, scope.having([])
                if when:
                    matching, others = ExpressionChecker(when, self._log).guards.split(when.ast, scope)
                if visited := _once_visited(target, matching):
                    scope = scope.having([*others.cases, *visited]).reduced()
        return scope

    def _report_dead(self, route: Route) -> None:
        if (route.when and self._checks[-1].met_fault) or any(check.met_gap for check in self._checks):
            return
        if route.when and not self._checks[-1].guards.split(route.when.ast, self._whole)[0]:
            reason = "its condition never holds here. Correct it, or remove the route"
        elif route.when:
            reason = "the routes above it take all that it would. Move it up, or remove it"
        else:
            reason = "the routes above it take every value. Remove it"
        self._log.report(route.position, "dead-route", f"No run takes this route, because {reason}.")

    def require_complete(self, step: Step, routes: Sequence[Route]) -> None:
        if not self.rest or self._whole.is_dead or any(check.met_fault for check in self._checks):
            return
        advice = "end the table with a route that has no `when` or `max`"
        if any(check.guards.over_budget for check in self._checks):
            message = (
                f"The conditions of `{step.name}` split into more than {BUDGET} cases, "
                f"which is too many to prove that one always holds. To be sure, {advice}."
            )
        else:
            witness = " and ".join(self._witness())
            gap = f"when {witness}" if witness else "when none of the conditions holds"
            if any(route.max is not None for route in routes):
                gap = (
                    f"{gap}, once those with `max` are used up"
                    if witness
                    else "once those with `max` are used up"
                )
            message = f"No route of `{step.name}` is taken {gap}. Add one for that, or {advice}."
        self._log.report(routes[0].position, "missing-route", message)

    def _witness(self) -> Iterator[str]:
        left = self.rest.having(self.rest.cases[:1])
        tested = {name: (check, node) for check in self._checks for name, node in check.guards.tested.items()}
        shown: list[str] = []
        for name, (check, node) in tested.items():
            found = check.quiet.infer(node, left)
            is_telling = found and set(found) not in (
                set(check.quiet.infer(node, self._whole)),
                set(UNLISTED),
            )
            if is_telling and "…" not in name and not name.startswith(tuple(f"{each}." for each in shown)):
                shown.append(name)
                yield f"`{name}` is {example(found)}"


def _may_have_run_or_not(step: Visits, scope: Scope) -> bool:
    """A step that never leads back, or is never read, counts as not having run."""
    visits = [field(case.get(step), "visits") for case in scope.cases]
    return any(by_truth(each, False) for each in visits) and any(by_truth(each, True) for each in visits)


def _once_visited(step: Visits, scope: Scope) -> list[Case]:
    visited = (
        (case, by_field(case.get(step), "visits", partial(by_truth, holds=True))) for case in scope.cases
    )
    return [case.narrow(step, found) for case, found in visited if found]
