"""`lost-set`: a `{% set %}` in a loop, whose value is looked for after its turn has ended."""

from collections.abc import Iterator, Sequence

from jinja2 import nodes

from surestep.check.flow.dataflow import Analysis, scopes_in
from surestep.check.infer.log import Log
from surestep.expr import Template
from surestep.expr.names import free_names

_SETS = (nodes.Assign, nodes.AssignBlock)

Lost = dict[str, nodes.Name]
"""By name, the target of a `set` whose value has been dropped for an older one."""


def check_sets(analyses: Sequence[Analysis], log: Log) -> None:
    for source in dict.fromkeys(source for source, _, _ in scopes_in(analyses)):
        if isinstance(source, Template) and source.ast and "set" in source.source.text:
            _check(source, source.ast.body, log)


def _check(template: Template, body: Sequence[nodes.Node], log: Log) -> None:
    walk = _Walk()
    walk.block(body, set(), {})
    for target in walk.missed:
        message = (
            f"This `set` ends with its turn of the loop, so later reads of `{target.name}` get the value "
            "from before the loop. Use a filter such as `sum`, `select` or `join`, or `loop.index` and "
            "`loop.previtem`. If that is meant, give this one another name."
        )
        log.report(template.locate(target), "lost-set", message)


class _Walk:
    def __init__(self) -> None:
        self.missed: list[nodes.Name] = []

    def block(self, body: Sequence[nodes.Node], bound: set[str], lost: Lost) -> Lost:
        """`bound` gains the names that the statements set."""
        for node in body:
            match node:
                case nodes.If():
                    branches = (node, *node.elif_)
                    for branch in branches:
                        self._read(branch.test, lost)
                    ends = [
                        self.block(each, bound, lost) for each in (*(b.body for b in branches), node.else_)
                    ]
                    lost = {name: target for end in ends for name, target in end.items()}
                case nodes.For():
                    lost = lost | self._loop(node, bound, lost)
                case nodes.Scope():
                    self.block(node.body, set(bound), lost)
                case nodes.Assign() | nodes.AssignBlock():
                    self._read(node, lost)
                    names = {name.name for name in _names(node.target)}
                    bound |= names
                    lost = _without(lost, names)
                case _:
                    self._read(node, lost)
        return lost

    def _loop(self, node: nodes.For, bound: set[str], lost: Lost) -> Lost:
        own = {name.name for name in _names(node.target)}
        self._read(node.iter, lost)
        if node.test:
            self._read(node.test, _without(lost, own))
        self.block(node.body, bound | own, _without(lost, own))
        self.block(node.else_, set(bound), lost)
        inherited = {name.name for name in free_names(nodes.Template(node.body))}
        dropped: Lost = {}
        for statement, target in _sets_in([*node.body, *node.else_], bound - own):
            dropped.setdefault(target.name, target)
            if target.name in inherited and _is_for_the_next_turn(statement, target, node):
                self.missed.append(target)
        return dropped

    def _read(self, node: nodes.Node, lost: Lost) -> None:
        if lost:
            self.missed += [lost[name.name] for name in free_names(node) if name.name in lost]


def _sets_in(body: Sequence[nodes.Node], names: set[str]) -> Iterator[tuple[nodes.Node, nodes.Name]]:
    for node in body:
        if isinstance(node, _SETS):
            yield from ((node, target) for target in _names(node.target) if target.name in names)
        elif isinstance(node, nodes.For):
            yield from _sets_in(node.body, names - {name.name for name in _names(node.target)})
        elif isinstance(node, nodes.If):
            yield from _sets_in([*node.body, *node.elif_, *node.else_], names)


def _is_for_the_next_turn(statement: nodes.Node, target: nodes.Name, loop: nodes.For) -> bool:
    """A counter, or a value that the rest of its own turn has no use for."""
    read = nodes.Name(target.name, "load")
    match statement:
        case nodes.Assign(node=nodes.Add() | nodes.Sub() as change) if read in change.iter_child_nodes():
            return True
    end = max(name.lineno for name in statement.find_all(nodes.Name))
    return not any(name == read and name.lineno > end for name in loop.find_all(nodes.Name))


def _names(target: nodes.Node) -> list[nodes.Name]:
    return [target] if isinstance(target, nodes.Name) else list(target.find_all(nodes.Name))


def _without(lost: Lost, names: set[str]) -> Lost:
    return {name: target for name, target in lost.items() if name not in names}
