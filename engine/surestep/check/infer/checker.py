"""What the checks of each kind of node share: typing an operand for a use, and reporting."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Self

from jinja2 import nodes

from surestep.check.infer.facts import fact_of
from surestep.check.infer.guards import Guards
from surestep.check.infer.log import Log, Read
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import label
from surestep.check.types.atoms import (
    BOOLEAN,
    FAULTY,
    Absent,
    Array,
    Atom,
    Gap,
    Null,
    Object,
    Type,
    Unknown,
    written,
)
from surestep.check.types.display import kinds
from surestep.check.types.lattice import union
from surestep.check.types.members import gaps, with_declared
from surestep.diagnostics import Code
from surestep.expr import Expression, Template
from surestep.spelling import Correction

_NAMING_CODES = ("unknown-name", "unknown-field", "unknown-step", "unknown-tool")
_CHEAP = {nodes.Const, nodes.Name, nodes.Getattr}
_MAY_BE_TESTED = (
    nodes.Filter,
    nodes.Getitem,
    nodes.BinExpr,
    nodes.Concat,
    nodes.CondExpr,
    nodes.Call,
    nodes.Neg,
)


class Checker(ABC):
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
        self._quiet: Self | None = None
        self._guards: Guards | None = None
        self._known: dict[Hashable, tuple[nodes.Node, Type]] = {}

    @property
    def quiet(self) -> Self:
        """For typing a node again in one case alone."""
        if self.is_quiet:
            return self
        if self._quiet is None:
            self._quiet = type(self)(self.source, self.log)
            self._quiet.is_quiet, self._quiet.erroneous = True, self.erroneous
        return self._quiet

    @property
    def guards(self) -> Guards:
        if self._guards is None:
            self._guards = Guards(self.source.source.text, self.quiet.infer, self.erroneous)
        return self._guards

    def report(
        self, node: nodes.Node, scope: Scope, code: Code, message: str, cause: Hashable = None
    ) -> None:
        if self.reports(scope, code):
            self.log.report(self.source.locate(node), code, message, cause)

    def reports(self, scope: Scope, code: Code) -> bool:
        return not self.is_quiet and (code in _NAMING_CODES or not scope.is_dead)

    def fault(
        self, node: nodes.Node, scope: Scope, code: Code, message: str, fix: Correction | None = None
    ) -> Type:
        """Reports a node that can't mean what it says, and gives the type that stands in for it."""
        if self.reports(scope, code):
            self.log.report(self.source.locate(node), code, message, fix=fix)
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
        if type(node) is nodes.Const and not self.erroneous:
            return written(node.value)
        if self.is_quiet and id(node) in self.erroneous:
            return BOOLEAN if isinstance(node, nodes.Compare | nodes.Test | nodes.Not) else FAULTY
        errors = len(self.erroneous)
        if self.is_quiet and type(node) in _CHEAP:
            found = self._infer(node, scope)
        elif self.is_quiet:
            # Guards type their operands again, which would double the work at each level of nesting.
            key = (id(node), errors, *scope.cases)
            if key not in self._known:
                self._known[key] = node, self._infer(node, scope)
            found = self._known[key][1]
        else:
            self.log.scopes.append((self.source, node, scope))
            found = self._infer(node, scope)
        if len(self.erroneous) > errors:
            self.mark_erroneous(node)
        elif type(node) not in _CHEAP and isinstance(node, _MAY_BE_TESTED) and scope.has_tested_values:
            found = scope.fact(fact_of(node)) or found
        self.met_fault |= found.is_faulty
        return found

    def value(self, node: nodes.Node, scope: Scope) -> Type:
        """For a use that takes any JSON value."""
        return self._without(Absent, node, self.infer(node, scope), scope)

    def printed(self, node: nodes.Node, scope: Scope) -> Type:
        """A null prints as `null`, unless it stands for the output that a step never gave."""
        found = self.value(node, scope)
        if lost := [gap for gap in gaps(found, Null) if gap.why]:
            self._report_gap(node, scope, lost[0])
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
        for each in found:
            atom = each.doubt if isinstance(each, Array | Object) else each
            if isinstance(atom, Unknown) and atom.cause is not None:
                subject = label(node, "This")
                self.report(
                    node, scope, "unchecked", f"{subject} can't be checked, because {atom.cause}.", atom
                )

    def note_read(self, node: nodes.Node, scope: Scope, owner: str, key: str) -> None:
        """For `never-set`, which is judged by all the ways into the step, and not by what guards leave."""
        is_own = owner == "steps" and key in (scope.steps or ())
        if not self.is_quiet and (is_own or owner == "state"):
            self.log.reads.append(Read(self.source, node, owner, key, scope.is_dead))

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
            self._report_gap(node, scope, missing[0])
            if not rest and self.reports(scope, "maybe-missing"):
                self.mark_erroneous(node)
        return rest or FAULTY

    def either(self, outer: Scope, *branches: tuple[nodes.Node, Scope]) -> Type:
        """The type of whichever branch is taken."""
        found = [(self.infer(node, scope.or_dead(outer)), scope) for node, scope in branches]
        taken = union(*(type_ for type_, scope in found if scope))
        return with_declared(taken, union(*(type_ for type_, _ in found)))

    @abstractmethod
    def test(self, node: nodes.Node, scope: Scope) -> None:
        """For a use that takes only the truth of a value."""

    @abstractmethod
    def _infer(self, node: nodes.Node, scope: Scope) -> Type: ...

    @abstractmethod
    def _report_gap(self, node: nodes.Node, scope: Scope, gap: Gap) -> None: ...
