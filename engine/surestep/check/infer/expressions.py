"""The type of every node of an expression, and the findings on the way."""

from collections.abc import Hashable
from copy import copy
from functools import cached_property

from jinja2 import nodes

from surestep.check.findings import Log
from surestep.check.infer import comparisons, conditions, filters, operators, reads
from surestep.check.infer.facts import fact_of
from surestep.check.infer.guards import Guards
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label, operands
from surestep.check.types.atoms import (
    BOOLEAN,
    FALSE,
    FAULTY,
    NEVER,
    TEXT,
    Absent,
    Atom,
    Gap,
    Null,
    Object,
    Text,
    Type,
    Unknown,
    Word,
    constant,
    written,
)
from surestep.check.types.display import kinds
from surestep.check.types.lattice import tuple_of, union
from surestep.check.types.members import gaps, with_declared
from surestep.check.types.narrowing import by_truth
from surestep.diagnostics import Code
from surestep.expr import Expression, Template

_NAMING_CODES = ("unknown-name", "unknown-field", "unknown-step", "unknown-tool")
_MAY_BE_TESTED = (
    nodes.Filter,
    nodes.Getitem,
    nodes.BinExpr,
    nodes.Concat,
    nodes.CondExpr,
    nodes.Call,
    nodes.Neg,
)


class Checker:
    """Checks one expression or template."""

    def __init__(self, source: Expression | Template, log: Log) -> None:
        self.source = source
        self.log = log
        self.is_quiet = False
        self.erroneous: dict[int, nodes.Node] = {}
        """By id, the nodes that hold a reported fault. Their author meant something else by them."""
        self.met_fault = source.ast is None
        """Whether anything here rests on a fault, one that is reported elsewhere included."""
        self.met_gap = False
        """Whether a value was used that may be missing. The cases in which it is go no further."""
        self._known: dict[Hashable, tuple[nodes.Node, Type]] = {}

    @cached_property
    def quiet(self) -> "Checker":
        """For typing a node again in one case alone."""
        twin = copy(self)
        twin.is_quiet = True
        return twin

    @cached_property
    def guards(self) -> Guards:
        return Guards(self.quiet)

    def report(
        self, node: nodes.Node, scope: Scope, code: Code, message: str, cause: Hashable = None
    ) -> None:
        if self.reports(scope, code):
            self.log.report(self.source.locate(node), code, message, cause)

    def reports(self, scope: Scope, code: Code) -> bool:
        return not self.is_quiet and (code in _NAMING_CODES or not scope.is_dead)

    def fault(self, node: nodes.Node, scope: Scope, code: Code, message: str) -> Type:
        """Reports a node that can't mean what it says, and gives the type that stands in for it."""
        if self.reports(scope, code):
            self.report(node, scope, code, message)
            self.mark_erroneous(node)
        return FAULTY

    def mark_erroneous(self, node: nodes.Node) -> None:
        self.erroneous[id(node)] = node
        self.met_fault = True

    def is_sure(self) -> bool:
        """Whether it is time to report that something is never there."""
        if not self.is_quiet and not self.log.is_settled:
            self.log.has_postponed = True
        return not self.is_quiet and self.log.is_settled

    def infer(self, node: nodes.Node, scope: Scope) -> Type:
        """May be absent, as for a test."""
        if self.is_quiet and id(node) in self.erroneous:
            return BOOLEAN if isinstance(node, nodes.Compare | nodes.Test | nodes.Not) else FAULTY
        errors = len(self.erroneous)
        if self.is_quiet:
            # Guards type their operands again, which would double the work at each level of nesting.
            key = (id(node), errors, *scope.cases)
            if key not in self._known:
                self._known[key] = node, self._infer(node, scope)
            found = self._known[key][1]
        else:
            found = self._infer(node, scope)
        if len(self.erroneous) > errors:
            self.mark_erroneous(node)
        elif isinstance(node, _MAY_BE_TESTED) and (tested := scope.fact(fact_of(node))):
            found = tested
        self.met_fault |= found.is_faulty
        return found

    def value(self, node: nodes.Node, scope: Scope) -> Type:
        """For a use that takes any JSON value."""
        return self._without(Absent, node, self.infer(node, scope), scope)

    def printed(self, node: nodes.Node, scope: Scope) -> Type:
        """A null prints as `null`, unless it stands for the output that a step never gave."""
        found = self.value(node, scope)
        if lost := [gap for gap in gaps(found, Null) if gap.why]:
            reads.report_gap(self, node, scope, lost[0])
        return found

    def needing(self, node: nodes.Node, scope: Scope, wanted: tuple[type[Atom], ...], need: str) -> Type:
        """For a use that takes only some kinds of value. `need` says so, as in "`upper` needs text"."""
        found = self._without(Absent if Null in wanted else Gap, node, self.infer(node, scope), scope)
        self.note_unknown(node, scope, found)
        if wrong := found.without(Unknown, *wanted):
            verb = "may be" if found.has(*wanted) else "is"
            advice = " Test which it is first." if found.has(*wanted) else ""
            return self.fault(
                node, scope, "type-mismatch", f"{need}, but {label(node)} {verb} {kinds(wrong)}.{advice}"
            )
        return found

    def note_unknown(self, node: nodes.Node, scope: Scope, found: Type) -> None:
        for atom in found.each(Unknown):
            if atom.cause is not None:
                subject = label(node, "This")
                self.report(
                    node, scope, "unchecked", f"{subject} can't be checked, because {atom.cause}.", atom
                )

    def note_read(self, node: nodes.Node, scope: Scope, owner: str, key: str) -> None:
        """For `never-set`, which is judged by all the ways into the step, and not by what guards leave."""
        is_own = owner == "steps" and key in (scope.steps or ())
        if not self.is_quiet and (is_own or (owner == "state" and self._has_own_state)):
            self.log.reads.append((self.source.locate(node), owner, key, scope.is_dead))

    @cached_property
    def _has_own_state(self) -> bool:
        """False in a template that gives the name to something else."""
        names = self.source.ast.find_all(nodes.Name) if self.source.ast else ()
        return nodes.Name("state", "store") not in names

    def test(self, node: nodes.Node, scope: Scope) -> None:
        """For a use that takes only the truth of a value."""
        conditions.check_condition(self, node, scope)
        self.infer(node, scope)

    def split(self, node: nodes.Node | None, scope: Scope) -> tuple[Scope, Scope]:
        """Checks a condition, and gives what is known where it holds and where it does not."""
        if node is not None:
            self.test(node, scope)
        return self.guards.split(node, scope)

    def _without(self, kind: type[Gap], node: nodes.Node, found: Type, scope: Scope) -> Type:
        if not found.has(kind):
            return found
        rest = found.without(kind)
        if missing := gaps(found, kind):
            reads.report_gap(self, node, scope, missing[0])
            if not rest and self.reports(scope, "maybe-missing"):
                self.mark_erroneous(node)
        return rest or FAULTY

    def _infer(self, node: nodes.Node, scope: Scope) -> Type:
        match node:
            case nodes.Const():
                return written(node.value)
            case nodes.Name():
                return reads.name(self, node, scope)
            case nodes.Getattr():
                return reads.key(self, node, node.attr, scope)
            case nodes.Getitem():
                return reads.subscript(self, node, scope)
            case nodes.And() | nodes.Or():
                return self._chain(node, scope)
            case nodes.CondExpr():
                yes, no = self.split(node.test, scope)
                return self.either(scope, (node.expr1, yes), (node.expr2 or nodes.Const(""), no))
            case nodes.Not():
                self.test(node.node, scope)
                return BOOLEAN
            case nodes.Compare():
                return comparisons.chain(self, node, scope)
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

    def either(self, outer: Scope, *branches: tuple[nodes.Node, Scope]) -> Type:
        """The type of whichever branch is taken."""
        found = [(self.infer(node, scope.or_dead(outer)), scope) for node, scope in branches]
        taken = union(*(type_ for type_, scope in found if scope))
        return with_declared(taken, union(*(type_ for type_, _ in found)))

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
        return Type([Object(fields, union(*others) if others else None, id(node), not others)])
