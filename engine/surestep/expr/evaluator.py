"""An expression's tree to closures. No Python code is generated, and no attribute of a value is ever read."""

from collections.abc import Callable
from typing import TypeAlias

from jinja2 import nodes

from surestep.expr.data import NUMBERS, Absent, Scope, excerpt, is_whole, kind_of, member, printed
from surestep.expr.errors import Fault
from surestep.expr.filters import FILTERS, FUNCTIONS, TESTS, Builtin
from surestep.expr.limits import MATCH_SECONDS, MAX_WORK, Budget, require_text_size
from surestep.expr.operators import ARITHMETIC, COMPARISONS
from surestep.expr.tree import name_of, subject_of
from surestep.values import Json


class Frame(Budget):
    """One evaluation: the caller's names, and over them those that `set` and `for` have bound."""

    __slots__ = ("bound", "scope")

    def __init__(self, scope: Scope) -> None:
        self.work = MAX_WORK
        self.match_seconds = MATCH_SECONDS
        self.scope = scope
        self.bound: dict[str, Json] = {}


Code: TypeAlias = Callable[[Frame], Json]


def absent_fault(absent: Absent) -> Fault:
    reason = f": {absent.reason}" if absent.reason else ""
    advice = "Test it first with `is defined`, or give it a `| default(…)`."
    return Fault(f"`{name_of(absent.node)}` is absent{reason}. {advice}", absent.node)


def required(node: nodes.Node) -> Code:
    """Code that gives a JSON value."""
    code = optional(node)
    if isinstance(node, nodes.Literal | nodes.Compare | nodes.Concat | nodes.Test | nodes.UnaryExpr):
        return code

    def run(frame: Frame) -> Json:
        value = code(frame)
        if type(value) is Absent:
            raise absent_fault(value)
        return value

    return run


def optional(node: nodes.Node) -> Code:
    """Code that gives a JSON value or an Absent."""
    match node:
        case nodes.Const(value=value):
            return lambda frame: value
        case nodes.Name():
            return _name(node)
        case nodes.Getattr():
            return _attribute(node)
        case nodes.Not():
            operand = optional(node.node)
            return lambda frame: not operand(frame)
        case nodes.And():
            return _both(optional(node.left), optional(node.right))
        case nodes.Or():
            left, right = optional(node.left), optional(node.right)
            return lambda frame: left(frame) or right(frame)
        case nodes.CondExpr():
            test, then = optional(node.test), optional(node.expr1)
            otherwise = optional(node.expr2 or nodes.Const(""))
            return lambda frame: then(frame) if test(frame) else otherwise(frame)
        case nodes.Compare():
            return _comparison(node)
        case nodes.Filter(name="default" | "d"):
            return _default(node)
    return _owning(node, _operation(node))


def _owning(node: nodes.Node, code: Code) -> Code:
    """Gives the node's position to the faults and absent values that start in it."""

    def run(frame: Frame) -> Json:
        try:
            value = code(frame)
        except Fault as fault:
            fault.blame(node)
            raise
        if type(value) is Absent and value.node is None:
            value.node = node
        return value

    return run


def _operation(node: nodes.Node) -> Code:
    match node:
        case nodes.Getitem(arg=nodes.Slice() as bounds):
            return _slice(required(node.node), bounds)
        case nodes.Getitem():
            parent, key = optional(node.node), required(node.arg)
            return lambda frame: member(parent(frame), key(frame))
        case nodes.BinExpr():
            apply, left, right = ARITHMETIC[node.operator], required(node.left), required(node.right)
            return lambda frame: apply(left(frame), right(frame), frame)
        case nodes.UnaryExpr():
            return _sign(node.operator, required(node.node))
        case nodes.Concat():
            return _concatenation([required(part) for part in node.nodes])
        case nodes.List() | nodes.Tuple():
            items = [required(item) for item in node.items]
            return lambda frame: frame.made([item(frame) for item in items])
        case nodes.Dict():
            pairs = [(_key(pair.key), required(pair.value)) for pair in node.items]
            return lambda frame: frame.made({key(frame): value(frame) for key, value in pairs})
        case nodes.Filter():
            return _call(FILTERS[node.name], [subject_of(node), *node.args], node)
        case nodes.Test():
            return _call(TESTS[node.name], [node.node, *node.args], node)
        case nodes.Call(node=nodes.Name(name=name)):
            return _call(FUNCTIONS[name], node.args, node)
    raise AssertionError(f"vetting let a {type(node).__name__} through")


def _name(node: nodes.Name) -> Code:
    name = node.name

    def run(frame: Frame) -> Json:
        if name in frame.bound:
            return frame.bound[name]
        try:
            return frame.scope[name]
        except KeyError:
            return Absent(node=node)

    return run


def _attribute(node: nodes.Getattr) -> Code:
    parent, key = optional(node.node), node.attr

    def run(frame: Frame) -> Json:
        owner = parent(frame)
        if type(owner) is dict and key in owner:
            return owner[key]
        value = member(owner, key)
        if type(value) is Absent and value.node is None:
            value.node = node
        return value

    return run


def _both(left: Code, right: Code) -> Code:
    def run(frame: Frame) -> Json:
        first = left(frame)
        if first:
            return right(frame)
        return False if type(first) is Absent else first

    return run


def _comparison(node: nodes.Compare) -> Code:
    needs_values = any(operand.op not in ("eq", "ne") for operand in node.ops)
    compile_side = required if needs_values else optional
    first = compile_side(node.expr)
    chain = [(COMPARISONS[operand.op], compile_side(operand.expr), operand) for operand in node.ops]

    def run(frame: Frame) -> bool:
        left = first(frame)
        for holds, side, operand in chain:
            right = side(frame)
            try:
                if not holds(left, right, frame):
                    return False
            except Fault as fault:
                fault.blame(operand)
                raise
            left = right
        return True

    return run


def _default(node: nodes.Filter) -> Code:
    """Unlike other filters, it evaluates its argument only when that is needed."""
    given = dict(zip(("default_value", "boolean"), node.args, strict=False))
    given |= {str(keyword.key): keyword.value for keyword in node.kwargs}
    subject = optional(subject_of(node))
    fallback = optional(given.get("default_value", nodes.Const("")))
    covers_false = optional(given.get("boolean", nodes.Const(False)))

    def run(frame: Frame) -> Json:
        value = subject(frame)
        if value or not (value is None or type(value) is Absent or covers_false(frame)):
            return value
        return fallback(frame)

    return run


def _slice(subject: Code, node: nodes.Slice) -> Code:
    parts = [required(part or nodes.Const(None)) for part in (node.start, node.stop, node.step)]

    def run(frame: Frame) -> Json:
        sequence, bounds = subject(frame), [part(frame) for part in parts]
        if not isinstance(sequence, str | list):
            raise Fault(f"Only a list or text can be sliced, not {kind_of(sequence)}.")
        for bound in bounds:
            if bound is not None and not is_whole(bound):
                raise Fault(f"A slice takes whole numbers, not {excerpt(bound)}.")
        if bounds[2] == 0:
            raise Fault("A slice's step can't be 0.")
        return frame.made(sequence[slice(*(None if bound is None else int(bound) for bound in bounds))])

    return run


def _sign(symbol: str, operand: Code) -> Code:
    def run(frame: Frame) -> Json:
        number = operand(frame)
        if type(number) not in NUMBERS:
            raise Fault(f"`{symbol}` needs a number, not {kind_of(number)}.")
        return 0 - number if symbol == "-" else number

    return run


def _concatenation(parts: list[Code]) -> Code:
    def run(frame: Frame) -> Json:
        pieces = [frame.made(printed(part(frame), frame)) for part in parts]
        require_text_size(sum(map(len, pieces)))
        return "".join(pieces)

    return run


def _key(node: nodes.Expr) -> Code:
    code = required(node)

    def run(frame: Frame) -> Json:
        key = code(frame)
        if not isinstance(key, str):
            raise Fault(f"An object's key must be text, not {kind_of(key)}.", node)
        return key

    return run


def _call(
    builtin: Builtin, positional: list[nodes.Expr], node: nodes.Filter | nodes.Test | nodes.Call
) -> Code:
    compile_argument = optional if builtin.takes_absent else required
    arguments = [compile_argument(argument) for argument in positional]
    keywords = [(str(keyword.key), compile_argument(keyword.value)) for keyword in node.kwargs]
    return lambda frame: builtin.call(
        frame,
        [argument(frame) for argument in arguments],
        {name: argument(frame) for name, argument in keywords} if keywords else {},
    )
