"""What a guard has shown of a computed value, such as `a.prices[a.sku]`, and how long that holds."""

from collections.abc import Sequence, Set
from functools import lru_cache

from jinja2 import nodes

from surestep.check.infer.cases import Case, Fact, Key
from surestep.check.infer.scope import Scope
from surestep.check.infer.syntax import steps_read
from surestep.check.types.atoms import words
from surestep.expr.filters import FILTERS, TESTS
from surestep.expr.tree import key_read, names_in

HOLDS = "="
"""The outcome of a condition that is no comparison, where it is true."""

_ANY_STEP = "steps.*"
_GIVE_LISTS = ("map", "select", "reject", "selectattr", "rejectattr", "sort", "unique")


@lru_cache(maxsize=4096)
def fact_of(node: nodes.Node) -> Fact:
    names = names_in(node)
    if "steps" in names:
        names.update(_ANY_STEP if step is None else f"steps.{step}" for step, _ in steps_read(node))
    return Fact(_shape(node), frozenset(names))


def _shape(part: object) -> str:
    """The same for each spelling of one expression: `a.b` and `a['b']`, or a filter and its other names."""
    if isinstance(part, list):
        return f"[{', '.join(map(_shape, part))}]"
    if not isinstance(part, nodes.Node):
        return repr(part)
    if isinstance(part, nodes.Name):
        return f"Name[{part.name!r}]"
    if read := key_read(part):
        return _key_shape(_shape(read[0]), read[1])
    match part:
        case nodes.Filter(name="list", node=nodes.Filter(name=name)) if name in _GIVE_LISTS:
            return _shape(part.node)
    if isinstance(part, nodes.Filter | nodes.Test):
        builtin = (FILTERS if isinstance(part, nodes.Filter) else TESTS)[part.name]
        return f"Builtin{_shape([id(builtin.function), part.node, part.args, part.kwargs])}"
    return type(part).__name__ + _shape([held for _, held in part.iter_fields()])


def _key_shape(owner: str, key: str) -> str:
    return f"Key[{owner}, {key!r}]"


_STEPS = _shape(nodes.Name("steps", "load"))


def membership(item: nodes.Node, container: nodes.Node) -> Fact:
    first, second = fact_of(item), fact_of(container)
    return Fact(f"{first.shape} in {second.shape}", first.names | second.names, is_outcome=True)


def is_shown_in(item: nodes.Node, container: nodes.Node, scope: Scope) -> bool:
    """Whether a guard has found the one in the other."""
    return scope.fact(membership(item, container)) == words(HOLDS)


def after_a_visit(case: Case, step: str) -> Case:
    """Without what was shown of the step's visit before."""
    return case.forgetting({f"steps.{step}", _ANY_STEP})


def handed_on(cases: Sequence[Case], step: str, inherited: Set[Key]) -> dict[Fact, Fact]:
    """The facts that hold in a route's destination, and how each is written there.

    They go no further than that, or a long workflow would gather ever more of them.
    """
    shared = [
        key
        for key in (cases[0].known if cases else ())
        if type(key) is Fact and key.names and key not in inherited and _outlast_a_step(key.names)
    ]
    for case in cases[1:] if shared else ():
        shared = [key for key in shared if key in case.known]
    return {fact: seen_from_outside(fact, step, ("output",)) for fact in shared}


@lru_cache(maxsize=4096)
def _outlast_a_step(names: frozenset[str]) -> bool:
    return all(name.partition(".")[0] in ("input", "output", "steps") for name in names)


@lru_cache(maxsize=4096)
def seen_from_outside(fact: Fact, step: str, own: tuple[str, ...]) -> Fact:
    """With each name of `own` spelt as a field of `steps.NAME`."""
    shape, names = fact.shape, fact.names
    for name in names.intersection(own):
        shape = shape.replace(_shape(nodes.Name(name, "load")), _key_shape(_key_shape(_STEPS, step), name))
        names = names - {name} | {"steps", f"steps.{step}"}
    return Fact(shape, names, fact.is_outcome)
