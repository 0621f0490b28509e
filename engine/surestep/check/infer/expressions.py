"""The type of every node of an expression, and the findings on the way."""

from jinja2 import nodes

from surestep.check.infer import comparisons, conditions, filters, operators, reads, subscripts
from surestep.check.infer.checker import Checker
from surestep.check.infer.missing_values import report_gap
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import operands
from surestep.check.types.atoms import (
    BOOLEAN,
    FALSE,
    NEVER,
    TEXT,
    Absent,
    Gap,
    Object,
    Text,
    Type,
    Word,
    constant,
    written,
)
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.narrowing import by_truth


class ExpressionChecker(Checker):
    """Hands each kind of node to the module that knows it."""

    def test(self, node: nodes.Node, scope: Scope) -> None:
        conditions.check_condition(self, node, scope)
        self.infer(node, scope)

    def _report_gap(self, node: nodes.Node, scope: Scope, gap: Gap) -> None:
        report_gap(self, node, scope, gap)

    def _infer(self, node: nodes.Node, scope: Scope) -> Type:
        match node:
            case nodes.Getattr():
                found = reads.declared_chain(self, node, scope)
                return reads.key(self, node, node.attr, scope) if found is None else found
            case nodes.Const():
                return written(node.value)
            case nodes.Compare():
                return comparisons.chain(self, node, scope)
            case nodes.Name():
                return reads.name(self, node, scope)
            case nodes.Getitem():
                return subscripts.subscript(self, node, scope)
            case nodes.And() | nodes.Or():
                return self._chain(node, scope)
            case nodes.CondExpr():
                yes, no = self.split(node.test, scope)
                return self.either(scope, (node.expr1, yes), (node.expr2 or nodes.Const(""), no))
            case nodes.Not():
                self.test(node.node, scope)
                return BOOLEAN
            case nodes.BinExpr():
                return operators.binary(self, node, scope)
            case nodes.UnaryExpr():
                return operators.sign(self, node, scope)
            case nodes.Concat():
                for part in node.nodes:
                    self.printed(part, scope)
                return TEXT
            case nodes.List() | nodes.Tuple():
                return tuple_of(*(self.value(item, scope) for item in node.items))
            case nodes.Dict():
                return self._object(node, scope)
            case nodes.Filter() | nodes.Test() | nodes.Call():
                return filters.call(self, node, scope)
        raise AssertionError(f"the language has no {type(node).__name__}")

    def _chain(self, node: nodes.And | nodes.Or, scope: Scope) -> Type:
        conditions.check_operands(self, node, scope)
        *leading, last = operands(node)
        ends_on = isinstance(node, nodes.Or)
        outcomes, rest = [], scope
        for operand in leading:
            here = rest.or_dead(scope)
            found = by_truth(self.infer(operand, here), ends_on)
            if rest:
                outcomes.append(union(found.without(Absent), FALSE if found.has(Absent) else NEVER))
                rest = self.guards.split(operand, here)[ends_on]
        return union(*outcomes, self.either(scope, (last, rest)))

    def _object(self, node: nodes.Dict, scope: Scope) -> Type:
        fields, others = {}, []
        for pair in node.items:
            key = constant(self.needing(pair.key, scope, (Word, Text), "An object's key must be text"))
            held = self.value(pair.value, scope)
            if key:
                fields[key[0]] = held
            else:
                others += [held, Type([Absent("the object's keys are computed")])]
        origin = hash((id(self.source), id(node)))  # Equal texts share their nodes.
        return Type([Object(fields, union(*others) if others else None, origin, not others)])
