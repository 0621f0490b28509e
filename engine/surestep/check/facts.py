"""What a guard has shown of a computed value, such as `a.prices[a.sku]`, and how long that holds."""

from collections.abc import Sequence, Set
from functools import lru_cache

from jinja2 import nodes

from surestep.check.scope import Case, Fact, Key
from surestep.check.syntax import key_read, steps_read
from surestep.expr.filters import FILTERS, TESTS

_OUTPUT = nodes.Name("output", "load")
_ANY_STEP = "steps.*"


@lru_cache(maxsize=4096)
def fact_of(node: nodes.Node) -> Fact:
    names = {each.name for each in (node, *node.find_all(nodes.Name)) if isinstance(each, nodes.Name)}
    if "steps" in names:
        names.update(_ANY_STEP if step is None else f"steps.{step}" for step, _ in steps_read(node))
    return Fact(_shape(node), frozenset(names))


def _shape(part: object) -> str:
    """The same for each spelling of one expression: `a.b` and `a['b']`, or a filter and its other names."""
    if isinstance(part, list):
        return f"[{', '.join(map(_shape, part))}]"
    if not isinstance(part, nodes.Node):
        return repr(part)
    if read := key_read(part):
        return f"Key[{_shape(read[0])}, {read[1]!r}]"
    if isinstance(part, nodes.Filter | nodes.Test):
        builtin = (FILTERS if isinstance(part, nodes.Filter) else TESTS)[part.name]
        return f"Builtin{_shape([id(builtin.function), part.node, part.args, part.kwargs])}"
    return type(part).__name__ + _shape([held for _, held in part.iter_fields()])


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
        if isinstance(key, Fact)
        and key.names
        and key not in inherited
        and all(name.partition(".")[0] in ("input", "output", "steps") for name in key.names)
        and all(key in case.known for case in cases)
    ]
    return {fact: _seen_from_outside(fact, step) for fact in shared}


def _seen_from_outside(fact: Fact, step: str) -> Fact:
    if "output" not in fact.names:
        return fact
    output = fact_of(
        nodes.Getattr(nodes.Getattr(nodes.Name("steps", "load"), step, "load"), "output", "load")
    )
    return fact._replace(
        shape=fact.shape.replace(_shape(_OUTPUT), output.shape), names=fact.names - {"output"} | output.names
    )
