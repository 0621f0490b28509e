"""The `each` of a step or a rule."""

from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.types.atoms import COUNT, FAULTY, Array, Type
from surestep.check.types.members import items_of
from surestep.expr import Expression


def check_each(each: Expression, name: str, scope: Scope, log: Log) -> tuple[Type, Scope]:
    """The list, and the scope of one of its items."""
    found, filled = FAULTY, scope
    log.enter(each, scope)
    if each.ast:
        check = ExpressionChecker(each, log)
        found = check.needing(each.ast, scope, (Array,), "`each` must give a list")
        filled = check.guards.split(each.ast, scope)[0].reduced() or scope
    return found, filled.bind(**{name: items_of(found) or FAULTY}, index=COUNT)
