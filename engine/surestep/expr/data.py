"""JSON's meaning of reading, comparing and printing a value, where Python's would differ."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from jinja2 import nodes

from surestep.expr.errors import Fault
from surestep.expr.limits import CHARACTERS_PER_UNIT, Budget, weight
from surestep.values import Json, dump_json, same

Scope: TypeAlias = Mapping[str, Json]

NUMBERS = (int, float)
KINDS: dict[type, str] = {
    type(None): "null",
    bool: "a boolean",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}
_WORDS = {None: "null", True: "true", False: "false"}
_PRINT_COST = 5


@dataclass(slots=True, eq=False)
class Absent:
    """The result of reading what is not there. It is false, and equal to nothing."""

    reason: str = ""
    node: nodes.Node | None = None
    """The first read that found nothing."""

    def __bool__(self) -> bool:
        return False


def kind_of(value: Json) -> str:
    return "a number" if type(value) is int else KINDS.get(type(value), "an object")


def excerpt(value: Json) -> str:
    """A value as a message shows it. Long text is not cut, since part of a secret can't be redacted."""
    if isinstance(value, list | dict):
        return kind_of(value)
    shown = dump_json(value)
    return shown if len(shown) <= 80 else kind_of(value)


def is_whole(value: Json) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def member(parent: Json, key: Json) -> Json:
    """`parent[key]`, or an Absent."""
    if isinstance(key, str):
        if isinstance(parent, Mapping):
            return parent[key] if key in parent else Absent()
    elif not is_whole(key):
        raise Fault(f"A key must be text and an index a whole number, but this is {excerpt(key)}.")
    elif isinstance(parent, list | str):
        if -len(parent) <= key < len(parent):
            return parent[int(key)]
        return Absent(f"it is read from {kind_of(parent)} of length {len(parent)}")
    return parent if type(parent) is Absent else Absent(f"it is read from {kind_of(parent)}")


def to_text(value: Json) -> str:
    if isinstance(value, str):
        return value
    if value is None or type(value) is bool:
        return _WORDS[value]
    return repr(value) if type(value) in NUMBERS else dump_json(value)


def printed(value: Json, budget: Budget) -> str:
    """`to_text`, paid for."""
    if isinstance(value, str):
        return value
    text = to_text(value)
    budget.spend(_PRINT_COST + len(text) // 3)
    return text


def equal(left: Json, right: Json, budget: Budget) -> bool:
    """`same`, paid for."""
    if isinstance(left, list | dict):
        if type(left) is not type(right) or len(left) != len(right):
            return False
        budget.spend(weight(left))
        return same(left, right)
    if isinstance(left, str):
        budget.spend(len(left) // 1000)
        return bool(left == right)
    return bool(left == right) and (type(left) is bool) is (type(right) is bool) and type(left) is not Absent


def contains(container: Json, item: Json, budget: Budget) -> bool:
    if isinstance(container, list):
        if isinstance(item, str):
            budget.spend(len(container) * (1 + len(item) // 1000) // 10)
            return item in container
        budget.spend(len(container))
        return any(equal(item, candidate, budget) for candidate in container)
    if isinstance(container, Mapping):
        return isinstance(item, str) and item in container
    if not isinstance(container, str):
        raise Fault(f"`in` looks in a list, an object or text, not in {kind_of(container)}.")
    if not isinstance(item, str):
        raise Fault(f"`in` can find only text in text, not {kind_of(item)}.")
    budget.spend(len(container) // (10 * CHARACTERS_PER_UNIT))
    return item in container


def require_ordered(left: Json, right: Json) -> None:
    if not (type(left) in NUMBERS and type(right) in NUMBERS) and not (type(left) is type(right) is str):
        raise Fault(f"Only two numbers or two texts have an order, not {kind_of(left)} and {kind_of(right)}.")
