"""The names that a tree takes from its scope."""

from collections.abc import Iterable, Iterator, Mapping

from jinja2 import nodes

from surestep.expr.filters import TESTS
from surestep.expr.tree import children, key_read, walk
from surestep.values import Json


def free_names(root: nodes.Node) -> list[nodes.Name]:
    """Each read of a name that the template has not surely bound by then."""
    found: list[nodes.Name] = []

    def visit_all(body: Iterable[nodes.Node | None], bound: frozenset[str]) -> frozenset[str]:
        for node in body:
            bound = visit(node, bound) if node else bound
        return bound

    def visit(node: nodes.Node, bound: frozenset[str]) -> frozenset[str]:
        match node:
            case nodes.Getattr():
                return visit(node.node, bound)
            case nodes.TemplateData():
                pass
            case nodes.Name(ctx="store"):
                return bound | {node.name}
            case nodes.Name() if node.name not in bound:
                found.append(node)
            case nodes.Assign():
                return visit_all((node.node, node.target), bound)
            case nodes.AssignBlock():
                visit_all((*node.body, node.filter), bound)
                return visit(node.target, bound)
            case nodes.Scope():
                visit_all(node.body, bound)
            case nodes.For():
                visit_all(node.body, visit_all((node.iter, node.target, node.test), bound) | {"loop"})
                visit_all(node.else_, bound)
            case nodes.If():
                branches = [visit_all((branch.test, *branch.body), bound) for branch in (node, *node.elif_)]
                return visit_all(node.else_, bound).intersection(*branches)
            case nodes.Call():
                visit_all((*node.args, *node.kwargs), bound)
            case _:
                return visit_all(children(node), bound)
        return bound

    visit(root, frozenset())
    return found


def paths_read(root: nodes.Node) -> list[tuple[str, ...]]:
    """Each free name, with the written keys that follow it."""
    every = walk(root)
    methods = {id(node.node) for node in every if isinstance(node, nodes.Call)}
    inner = {
        id(read[0]): (node, read[1]) for node in every if id(node) not in methods and (read := key_read(node))
    }

    def keys_after(node: nodes.Node) -> tuple[str, ...]:
        return (inner[id(node)][1], *keys_after(inner[id(node)][0])) if id(node) in inner else ()

    return [(name.name, *keys_after(name)) for name in free_names(root)]


def keys_read(*roots: nodes.Node | None) -> dict[str, list[str] | None]:
    """Each free name, with the keys that are read of it. None for one that is read whole."""
    keys: dict[str, list[str] | None] = {}
    for name, *rest in (path for root in roots if root for path in paths_read(root)):
        known = keys.get(name, [])
        keys[name] = [*known, rest[0]] if rest and known is not None else None
    return keys


def part_read(scope: Mapping[str, Json], keys: Mapping[str, list[str] | None]) -> dict[str, Json]:
    """The names of a scope that `keys_read` found, and of an object only its keys."""
    return {name: _part(scope[name], read) for name, read in keys.items() if name in scope}


def _part(value: Json, keys: list[str] | None) -> Json:
    return {key: value[key] for key in keys if key in value} if keys and isinstance(value, dict) else value


def env_reads(root: nodes.Node) -> list[tuple[str, bool]]:
    """Each `env.NAME`, and whether it must be set: not if it is only tested, or if `env` guards it."""
    free = {id(name) for name in free_names(root) if name.name == "env"}

    def visit(node: nodes.Node, needed: bool, tested: bool) -> Iterator[tuple[str, bool]]:
        match node:
            case _ if (read := key_read(node)) and id(read[0]) in free:
                yield read[1], needed and not tested
            case _ if _decides(node):
                condition, *branches = node.iter_child_nodes()
                yield from visit(condition, needed, tested=True)
                guarded = _mentions(condition, free)
                for branch in branches:
                    yield from visit(branch, needed and not guarded, tested)
            case nodes.Assign(target=nodes.Name(name=alias)) if _mentions(node, free):
                yield from visit(node.node, needed, tested=_is_tested(alias, root))
            case _:
                for child in node.iter_child_nodes():
                    yield from visit(child, needed, _only_tests(node))

    return list(visit(root, needed=True, tested=False)) if free else []


def _decides(node: nodes.Node) -> bool:
    """Whether its first child is a condition for the others."""
    if isinstance(node, nodes.Filter):
        return node.name in ("default", "d") and node.node is not None
    return isinstance(node, nodes.If | nodes.CondExpr | nodes.And | nodes.Or)


def _is_tested(name: str, root: nodes.Node) -> bool:
    testers = (node for node in root.find_all(nodes.Node) if _decides(node) or _only_tests(node))
    return any(next(node.iter_child_nodes()) == nodes.Name(name, "load") for node in testers)


def _mentions(node: nodes.Node, names: set[int]) -> bool:
    return any(id(name) in names for name in node.find_all(nodes.Name))


def _only_tests(node: nodes.Node) -> bool:
    match node:
        case nodes.Test():
            return TESTS[node.name].takes_absent
        case nodes.Compare():
            return all(operand.op in ("eq", "ne") for operand in node.ops)
        case nodes.Operand():
            return node.op in ("eq", "ne")
    return isinstance(node, nodes.Not)
