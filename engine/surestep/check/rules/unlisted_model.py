"""A `model` that prints what is no id, or that a run's data could set to any provider at any price."""

from collections.abc import Sequence

from jinja2 import nodes

from surestep.check.flow.dataflow import Analysis, scopes_in
from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label
from surestep.check.types.atoms import Array, Atom, Boolean, Gap, Number, Object, Text, Type, Unknown, Word
from surestep.expr import Template
from surestep.expr.tree import children
from surestep.spec.compiled import PromptStep, with_branches

_MOST_NUMBERS = 100
_DEEPEST = 4


def check_models(analyses: Sequence[Analysis], log: Log) -> None:
    steps = (
        step for each in analyses for top in each.graph.flow.steps.values() for step in with_branches(top)
    )
    printed = {
        settings.model: {
            id(node) for output in settings.model.ast.find_all(nodes.Output) for node in output.nodes
        }
        for step in steps
        if isinstance(step, PromptStep)
        for settings in step.models
        if settings.model and settings.model.ast and settings.model.constant is None
    }
    for source, node, scope in scopes_in(analyses) if printed else ():
        is_printed = isinstance(source, Template) and id(node) in printed.get(source, ())
        if not is_printed or not isinstance(node, nodes.Expr) or isinstance(node, nodes.TemplateData):
            continue
        check = ExpressionChecker(source, Log())
        if any(isinstance(atom, Array | Object) for atom in check.quiet.infer(node, scope)):
            message = (
                f"{label(node, 'This')} may be a list or an object, but a model's id is one text. "
                "Pick one item. For several fallbacks, write a list with a template for each."
            )
            log.report(source.locate(node), "type-mismatch", message)
        elif not source.names <= {"env", *source.constants} and not _is_chosen(check, node, scope):
            message = (
                f"{label(node, 'This')} may be any value, so a run's data could name any model. "
                "Give it an `enum`, or use it to pick one of your own: `vars.models[...]`."
            )
            log.report(source.locate(node), "bad-value", message)


def _is_chosen(check: ExpressionChecker, node: nodes.Node, scope: Scope) -> bool:
    """Whether it is made only of what the author or the caller wrote. Data may choose among that."""
    if isinstance(node, nodes.TemplateData) or (isinstance(node, nodes.Name) and node.name == "env"):
        return True
    if isinstance(node, nodes.Expr) and _is_listed(check.quiet.infer(node, scope)):
        return True
    parts = [node.expr1, node.expr2] if isinstance(node, nodes.CondExpr) else children(node)
    return bool(parts) and all(_is_chosen(check, part, scope) for part in parts if part)


def _is_listed(type_: Type, depth: int = 0) -> bool:
    return depth < _DEEPEST and all(_is_listed_atom(atom, depth + 1) for atom in type_)


def _is_listed_atom(atom: Atom, depth: int) -> bool:
    match atom:
        case Word() | Boolean() | Gap() | Text(is_var=True) | Unknown(cause=None):
            return True
        case Number():
            return atom.low == atom.high or (atom.whole and atom.high[0] - atom.low[0] < _MOST_NUMBERS)
        case Array():
            return _is_listed(atom.item, depth)
        case Object(closed=True, rest=None):
            return all(_is_listed(held, depth) for held in atom.fields.values())
    return False
