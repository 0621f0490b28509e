"""Arguments that are written out, and that a filter refuses whatever it is applied to."""

from collections.abc import Mapping

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.scope import Scope
from surestep.expr.errors import Fault
from surestep.expr.filters import Builtin
from surestep.expr.limits import Budget
from surestep.values import Json, same

_STAND_INS: Mapping[str, Mapping[str, Json]] = {
    **{name: {"value": ""} for name in ("center", "indent", "split", "tojson", "truncate", "wordwrap")},
    "batch": {"value": [], "fill_with": None},
    "divisibleby": {"value": 0},
    "int": {"value": "0", "default": None},
    "range": {},
    "round": {"value": 0.5, "method": "common"},
}
"""Harmless values for what is not judged. The filter itself is asked, so its limits stand in one place."""


def check_written(
    check: Checker, builtin: Builtin, node: nodes.Expr, given: Mapping[str, nodes.Expr], scope: Scope
) -> None:
    if check.is_quiet or (stand_ins := _STAND_INS.get(builtin.name)) is None:
        return
    judged = {name: argument for name, argument in given.items() if name not in stand_ins}
    values = {name: _literal(argument) for name, argument in judged.items()}
    if None in values.values() or any(id(argument) in check.erroneous for argument in judged.values()):
        return
    try:
        builtin.call(Budget(), [], {**values, **stand_ins})
    except Fault as fault:
        check.report(node, scope, "always-fails", fault.message)


def is_zero(node: nodes.Expr | None) -> bool:
    return same(_literal(node), 0)


def _literal(node: nodes.Expr | None) -> Json:
    """None if it is computed, or null."""
    match node:
        case nodes.Const(value=value):
            return value
        case nodes.Neg(node=nodes.Const(value=int(number) | float(number))):
            return -number
    return None
