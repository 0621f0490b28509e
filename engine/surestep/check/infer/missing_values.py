"""`maybe-missing`: which value may be absent or null, on which path, and why."""

from collections.abc import Callable, Iterator
from functools import reduce

from jinja2 import nodes

from surestep.check.infer.cases import Case, Key, Left, Visits, is_path_bound
from surestep.check.infer.checker import Checker
from surestep.check.infer.facts import fact_of
from surestep.check.infer.recovery import PATH_IN_DOUBT
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label, place_of
from surestep.check.types import members
from surestep.check.types.atoms import Absent, Gap, Null
from surestep.check.types.display import path_text
from surestep.check.types.members import gaps

_NOT_HANDED_OVER = "the way into this step does not hand it over"


def report_gap(check: Checker, node: nodes.Node, scope: Scope, gap: Gap) -> None:
    if not check.reports(scope, "maybe-missing"):
        return
    check.met_gap = True
    node = _culprit(check, node, scope, gap)
    kind, place = type(gap), place_of(node, scope)
    is_path_read = place is not None and is_path_bound(place[0])

    def holds(case: Case) -> bool:
        return place is not None and bool(gaps(reduce(members.field, place[1], case.get(place[0])), kind))

    cases = [
        case for case in scope.cases if gap in check.quiet.infer(node, scope.having([case]))
    ] or scope.cases
    case = next((case for case in cases if not (is_path_read and PATH_IN_DOUBT in case.known)), None)
    if case is None:
        return
    path = ""
    if scope.step and case.trail:
        path = f" on the path {_path_to(case, scope.step, place and place[0], holds)}"
    elif is_path_read and not (scope.aliases and place and place[0] == Visits(scope.step or "")):
        path = f" when the run starts at `{scope.step}`"
    why = reason_for(gap, node, scope)
    advice = "Add it to that route's `with`" if why == _NOT_HANDED_OVER else "Test it first"
    state = "null" if isinstance(gap, Null) else "absent"
    message = f"{label(node, 'This')} may be {state}{path}{why and f', because {why}'}. "
    message += f"{advice}, or give it a `| default(…)`."
    cause = (id(check.log), fact_of(_first_gap(check, node, scope)))
    check.report(node, scope, "maybe-missing", message, cause)


def reason_for(gap: Gap, node: nodes.Node, scope: Scope) -> str:
    """Why the node's value may be missing. Empty for a null that is a value like any other."""
    if gap.why or not isinstance(gap, Absent):
        return gap.why
    place = place_of(node, scope)
    return _NOT_HANDED_OVER if place and place[0] == "state" else "the object does not always have that key"


def _first_gap(check: Checker, node: nodes.Node, scope: Scope) -> nodes.Node:
    """The shortest part of a chain of reads that may be missing. Its readers in a step share one finding."""
    while isinstance(node, nodes.Getattr | nodes.Getitem) and gaps(check.quiet.infer(node.node, scope)):
        node = node.node
    return node


def _culprit(check: Checker, node: nodes.Node, scope: Scope, gap: Gap) -> nodes.Node:
    """The part of a choice between values that lets the gap through."""
    choices: list[nodes.Node | None] = []
    if isinstance(node, nodes.CondExpr):
        choices = [node.expr2, node.expr1]
    elif isinstance(node, nodes.And | nodes.Or):
        choices = [node.right, node.left]
    elif isinstance(node, nodes.Filter) and node.name in ("default", "d"):
        choices = [*node.args[:1]]
    holders = [each for each in choices if each and gap in check.quiet.infer(each, scope)]
    is_clear = len(holders) == 1 or (holders and not isinstance(node, nodes.CondExpr))
    return _culprit(check, holders[0], scope, gap) if is_clear else node


def _path_to(case: Case, step: str, root: Key | None, holds: Callable[[Case], bool]) -> str:
    """One path from the start on which something `holds` of the name `root`, as it does in `case`."""
    return path_text([step, *_steps_before(case, root, holds)][::-1])


def _steps_before(case: Case, root: Key | None, holds: Callable[[Case], bool]) -> Iterator[str]:
    trail = case.trail
    while trail:
        if isinstance(trail, Left):
            yield f"{trail.step} ({trail.how})" if trail.how else trail.step
            root = None if root in ("state", Visits(trail.step)) else root
            trail = trail.before
        else:
            trail = next((each for each in trail if root is None or holds(each)), trail[0]).trail
