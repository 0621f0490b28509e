"""Finds the templates and expressions in a part of the compiled form."""

from collections.abc import Iterator
from dataclasses import is_dataclass

from surestep.expr import Expression, Template
from surestep.position import Position
from surestep.spec.compiled import Flow


def sources_in(part: object) -> Iterator[Template | Expression]:
    """Those of a step's branches and tools too, but not those of a workflow that it runs."""
    pending = [part]
    while pending:
        part = pending.pop()
        if not part or isinstance(part, str | int | Position | Flow):
            continue
        if isinstance(part, Template | Expression):
            yield part
        elif isinstance(part, dict | tuple):
            pending += part.values() if isinstance(part, dict) else part
        elif is_dataclass(part):
            pending += (getattr(part, name) for name in part.__dataclass_fields__)
