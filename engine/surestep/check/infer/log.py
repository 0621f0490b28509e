"""What a pass of the checker leaves behind: its findings, and what rules and editors read later."""

from collections.abc import Collection, Container, Hashable, Sequence
from typing import NamedTuple

from jinja2 import nodes

from surestep.check.infer.scope import Scope
from surestep.diagnostics import Code, Diagnostic
from surestep.expr import ConstantValue, Expression, ObjectValue, Template
from surestep.position import Position
from surestep.spelling import Correction

Scoped = tuple[Expression | Template, nodes.Node | None, Scope]
"""A node that was checked, and its scope. None stands for the whole source."""


class Read(NamedTuple):
    """Of a key of `state` or `steps`."""

    source: Expression | Template
    node: nodes.Node
    owner: str
    key: str
    is_dead: bool


class Log:
    """Of one pass over one step, or of the rules."""

    def __init__(self, is_settled: bool = True, loop: Container[str] = ()) -> None:
        self.is_settled = is_settled
        """False in a loop whose types still grow: a field or a value that is missing now may yet turn up."""
        self.loop = loop
        """Set for a first pass that only finds what is sent on to these steps, and is followed by another."""
        self.has_postponed = bool(loop)
        """Whether something was passed over for either reason."""
        self.findings: list[tuple[Diagnostic, Hashable]] = []
        self.scopes: list[Scoped] = []
        self.constants: list[tuple[ConstantValue, Scope, Collection[str]]] = []
        """Each written text, with the names that as the whole of it are more likely a slip than a word."""
        self.objects: list[ObjectValue] = []
        self.inclusions: dict[Diagnostic, list[Sequence[Position]]] = {}
        """For a finding in an included file, the tags that led to it each time."""
        self.reads: list[Read] = []
        self.misspelt_state: list[str] = []
        """The keys of `state` that were reported as unknown."""
        self.possible: list[tuple[Template, nodes.Node]] = []
        """Comparisons in templates that can match here. Steps share templates, and one use is enough."""
        self.below_a_loop: set[Position] = set()
        """Routes under one that lacks its `max`. If they are dead, that is the same fault."""

    def report(
        self,
        position: Position,
        code: Code,
        message: str,
        cause: Hashable = None,
        fix: Correction | None = None,
    ) -> None:
        """Of all the findings with one `cause`, only the first is kept."""
        found = Diagnostic.at(position, code, message, fix)
        self.findings.append((found, cause))
        if position.included_at:
            self.inclusions.setdefault(found, []).append(position.included_at)

    def enter(self, source: Expression | Template, scope: Scope) -> None:
        """Begins the check of a source, whether or not it compiled."""
        self.scopes.append((source, None, scope))
