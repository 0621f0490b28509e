"""`missing-comparison` and `constant-condition`: a written value where a test belongs."""

from collections.abc import Hashable

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.facts import fact_of
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import chain_of, comparisons_in, operands
from surestep.expr.tree import key_read, name_of, walk

_TEXT_TESTS = ("startswith", "endswith", "matches")


def check_condition(check: Checker, node: nodes.Node, scope: Scope) -> None:
    """For a node of which only the truth counts."""
    if check.is_quiet or isinstance(node, nodes.Compare) or id(node) in check.erroneous:
        return
    if isinstance(node, nodes.Not):
        check_condition(check, node.node, scope)
    elif isinstance(node, nodes.And | nodes.Or):
        parts = operands(node)
        written = [part for part in parts if _is_written(part) and id(part) not in check.erroneous]
        if written and (comparison := next(filter(None, map(_comparison, parts)), None)):
            message = _advice(node, written[0], comparison)
            check.fault(written[0], scope, "missing-comparison", message)
            for part in written:
                check.mark_erroneous(part)
        # Beside a test of one of its fields, a test of the step itself does no harm.
        read = {_step_read(each) for part in parts for each in walk(part)}
        for part in parts:
            if (step := _step_tested(part)) is None or step not in read:
                check_condition(check, part, scope)
    elif scope.steps and (step := _step_tested(node)):
        message = (
            f"`{step}` is there even before that step has run, so this is the same in every run. "
            f"To tell whether it has run, test `{step}.visits`."
        )
        check.report(node, scope, "constant-condition", message)
    elif _is_written(node) and not (isinstance(node, nodes.Const) and not node.value):
        message = (
            f"{_label(node)} is a written value, so as a condition it is the same in every run. "
            "Compare something with it, or write `true` or `false`."
        )
        check.report(node, scope, "constant-condition", message)


def check_operands(check: Checker, node: nodes.And | nodes.Or, scope: Scope) -> None:
    """For a chain anywhere. Its last operand may well be written, as a fallback."""
    if check.is_quiet:
        return
    *leading, last = operands(node)
    suspect = next(filter(_is_written, leading), None)
    comparison = _comparison(leading[-1])
    if suspect and _is_text_or_number(suspect) and id(suspect) not in check.erroneous:
        message = (
            f"{_label(suspect)} is always true, so this does not mean each of the values. "
            "Compare them one by one, or use `in […]`."
        )
        check.report(suspect, scope, "constant-condition", message)
    elif (
        isinstance(node, nodes.Or)
        and comparison
        and _is_text_or_number(last)
        and id(last) not in check.erroneous
    ):
        check.report(last, scope, "constant-condition", _advice(node, last, comparison))


def check_exclusions(check: Checker, node: nodes.Node, scope: Scope) -> None:
    """For a rule such as `a != 'x' or a != 'y'`, in which `and` and `or` are mixed up."""
    if isinstance(node, nodes.Not):
        check_exclusions(check, node.node, scope)
    if not isinstance(node, nodes.And | nodes.Or) or id(node) in check.erroneous:
        return
    is_or = isinstance(node, nodes.Or)
    seen: dict[Hashable, nodes.Const] = {}
    for part in operands(node):
        check_exclusions(check, part, scope)
        match comparisons_in(part):
            case [(nodes.Const() as value, operator, subject)] | [
                (subject, operator, nodes.Const() as value)
            ] if operator == ("ne" if is_or else "eq"):
                first = seen.setdefault(fact_of(subject), value)
                if first.value != value.value:
                    message = (
                        f"`{name_of(subject)}` can't be both {name_of(first)} and {name_of(value)}, so this "
                        f"{'always' if is_or else 'never'} holds. Write `{name_of(subject)} "
                        f"{'not in' if is_or else 'in'} [{name_of(first)}, {name_of(value)}]`."
                    )
                    check.report(node, scope, "constant-condition", message)


def _step_tested(node: nodes.Node) -> str | None:
    """`steps.NAME`, if its mere presence is asked about."""
    if isinstance(node, nodes.Test) and node.name in ("defined", "undefined"):
        node = node.node
    match chain_of(node):
        case ("steps", (_,)):
            return name_of(node)
    return None


def _step_read(node: nodes.Node) -> str | None:
    """`steps.NAME`, if this reads one of its fields."""
    return _step_tested(read[0]) if (read := key_read(node)) else None


def _is_written(node: nodes.Node) -> bool:
    """`true` and `false` are left out: they are how an author turns a condition on or off."""
    if isinstance(node, nodes.Neg):
        return _is_written(node.node)
    if isinstance(node, nodes.Const):
        return not isinstance(node.value, bool)
    return isinstance(node, nodes.List | nodes.Tuple | nodes.Dict) and bool(node.items)


def _is_text_or_number(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Const) and _is_written(node) and bool(node.value)


def _comparison(node: nodes.Node) -> nodes.Node | None:
    """A test of some value against another, with any `not` or `and` around it taken off."""
    if isinstance(node, nodes.Not):
        return _comparison(node.node)
    if isinstance(node, nodes.And):
        return _comparison(node.right)
    takes_a_value = isinstance(node, nodes.Test | nodes.Filter) and node.name in _TEXT_TESTS
    return node if takes_a_value or comparisons_in(node) else None


def _advice(chain: nodes.Node, written: nodes.Node, comparison: nodes.Node) -> str:
    word = "or" if isinstance(chain, nodes.Or) else "and"
    fix = f"Write the whole test on each side of `{word}`."
    match comparisons_in(comparison):
        case [(subject, "eq" | "ne" as operator, nodes.Const() as other)]:
            test = "in" if operator == "eq" else "not in"
            fix = f"Write `{name_of(subject)} {test} [{name_of(other)}, {name_of(written)}]`."
    return f"{_label(written)} stands alone beside `{word}`, so nothing is compared with it. {fix}"


def _label(node: nodes.Node) -> str:
    return f"`{name_of(node)}`" if isinstance(node, nodes.Const | nodes.Neg) else "This"
