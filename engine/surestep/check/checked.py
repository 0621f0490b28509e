"""The checked program: a value that commands and editors read."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from jinja2 import nodes

from surestep.check.infer.expressions import ExpressionChecker
from surestep.check.infer.log import Log
from surestep.check.infer.scope import Scope
from surestep.check.types.atoms import Type
from surestep.diagnostics import Diagnostic
from surestep.expr import Expression, Template
from surestep.expr.tree import walk
from surestep.position import Position
from surestep.spec.loader import Compiled

_Use = list[tuple[nodes.Node | None, Scope]]
"""One check of a source: the scope of the whole, then that of each node. Each step that shares it has one."""


class Reading(NamedTuple):
    """A node, as one step sees it."""

    source: Expression | Template
    node: nodes.Node
    scope: Scope

    def type_of(self, node: nodes.Node) -> Type:
        """Of this node, or of another that is read in the same scope."""
        return ExpressionChecker(self.source, Log()).quiet.infer(node, self.scope)


class CheckedProgram:
    """Positions may name a file by any path to it."""

    def __init__(self, compiled: Compiled, diagnostics: list[Diagnostic], logs: Sequence[Log]) -> None:
        self.program = compiled.program
        """None if there are no steps to be found. It may be run only if there is no error."""
        self.diagnostics = diagnostics
        self.texts = compiled.texts
        """Each file that was read, by its name in `diagnostics`."""
        self.libraries = compiled.files.libraries
        """By each workflow's file, those that it has from `use`. Of two with a name, the earlier holds."""
        self.variants: list[CheckedProgram] = []
        """The same workflow with each of its profiles."""
        self._files = compiled.files
        self._logs = logs

    @cached_property
    def paths(self) -> set[str]:
        """The absolute path of each file that was asked for, whether or not it is there."""
        return self._files.paths.union(*(each.paths for each in self.variants))

    @property
    def has_errors(self) -> bool:
        return any(each.severity == "error" for each in self.diagnostics)

    def parse_faults(self, file: str) -> int:
        """How many faults a file has as YAML or JSON, such as a key twice."""
        documents = (each._files.documents.get(file) for each in (self, *self.variants))
        return next((len(document.diagnostics) for document in documents if document), 0)

    def is_checked_at(self, position: Position) -> bool:
        """Whether some step has a template, an expression or a written text there."""
        texts = (value for log in self._logs for value, _, _ in log.constants)
        return any(self._uses_at(position)) or any(position in each.position for each in texts)

    def readings_at(self, position: Position) -> list[Reading]:
        """The name, key, constant, filter or operation there, for each step that shares the text."""
        position = self._renamed(position)
        return [
            Reading(source, node, _scope_before(position, source, use))
            for source, use in self._uses_at(position)
            if (node := _node_at(position, source))
        ]

    def _renamed(self, position: Position) -> Position:
        """With its file named as the program names it."""
        base = self.program.bundle.base if self.program else ""
        names = {os.path.normpath(os.path.join(base, name)): name for name in self.texts}
        return Position(
            names.get(os.path.abspath(position.file), position.file), position.line, position.column
        )

    def _uses_at(self, position: Position) -> Iterator[tuple[Expression | Template, _Use]]:
        for source, uses in self._uses.items():
            if any(position in each for each in source.positions):
                yield from ((source, use) for use in uses)

    @cached_property
    def _uses(self) -> dict[Expression | Template, list[_Use]]:
        found: dict[Expression | Template, list[_Use]] = {}
        for source, node, scope in (each for log in self._logs for each in log.scopes):
            if node is None:
                found.setdefault(source, []).append([])
            found[source][-1].append((node, scope))
        return found


def _scope_before(position: Position, source: Expression | Template, use: _Use) -> Scope:
    """That of the innermost node that was checked and starts last before the position."""
    written = set(map(id, _nodes(source)))
    starts = [(source.start_of(node), scope) for node, scope in use if node and id(node) in written]
    before = [(start, scope) for start, scope in starts if start.file == position.file and start <= position]
    return max(reversed(before), key=lambda each: each[0])[1] if before else use[0][1]


def _node_at(position: Position, source: Expression | Template) -> nodes.Node | None:
    functions = {id(node.node) for node in _nodes(source) if isinstance(node, nodes.Call)}
    found = None
    for node in _nodes(source):
        is_value = isinstance(node, nodes.Expr) and not isinstance(node, nodes.Slice | nodes.TemplateData)
        is_read = id(node) not in functions and getattr(node, "ctx", "load") == "load"
        # In `a['b']` the key stands for the read, and not for the text.
        is_key = isinstance(found, nodes.Getitem) and found.arg is node and isinstance(node, nodes.Const)
        if is_value and is_read and not is_key and position in source.locate(node):
            found = node
    return found


def _nodes(source: Expression | Template) -> list[nodes.Node]:
    return walk(source.ast) if source.ast else []
