"""Finds the templates and expressions in a part of the compiled form."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from typing import Any

from surestep.expr import Expression, ObjectValue, Template, TextValue
from surestep.position import Position
from surestep.spec.compiled import Flow
from surestep.spec.schema import Schema

_WITHOUT_SOURCES = {type(None), bool, int, float, str, Position, Flow, Schema}


@cache
def _fields(kind: type) -> Callable[[object], Iterable[object]]:
    """Gives those of a dataclass's fields that are declared to be more than a scalar or a position."""
    names = (
        [each.name for each in fields(kind) if each.type not in _WITHOUT_SOURCES]
        if is_dataclass(kind)
        else []
    )
    return attrgetter(*names) if len(names) > 1 else lambda part: [getattr(part, name) for name in names]


def sources_in(part: object) -> Iterator[Template | Expression]:
    """Those of a step's branches and tools too, but not those of a workflow that it runs."""
    pending: list[Any] = [part]
    while pending:
        part = pending.pop()
        kind: type = type(part)
        if kind in _WITHOUT_SOURCES:
            continue
        if kind is Template or kind is Expression:
            yield part
        elif kind is TextValue:
            yield part.template
        elif kind is ObjectValue:
            pending += part.members.values()
        elif kind is dict or kind is tuple:
            pending += part.values() if kind is dict else part
        else:
            pending += filter(None, _fields(kind)(part))
