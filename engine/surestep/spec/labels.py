"""The fields of an output that hold labels: values that the schema lists."""

from functools import lru_cache

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot, root_slot

WHOLE = ""
"""Stands for the output itself, where that is no object."""


@lru_cache(maxsize=256)
def label_fields(schema: Schema) -> tuple[str, ...]:
    """The output's own fields that hold an enum or a boolean, or a list of them."""
    root = root_slot(schema)
    if _holds_labels(root):
        return (WHOLE,)
    whole = root.common
    return tuple(name for name in whole.keys if name != WHOLE and _holds_labels(whole.member(name)))


def _holds_labels(slot: Slot) -> bool:
    shapes = [shape for shape in slot.shapes if shape.types != {"null"}]
    if shapes and all(shape.types - {"null"} == {"array"} and not shape.positions for shape in shapes):
        shapes = [item for shape in shapes for item in shape.item(0).shapes]
    is_listed = (shape.choices is not None or shape.types <= {"boolean", "null"} for shape in shapes)
    return bool(shapes) and all(is_listed) and not any(shape.types & {"array", "object"} for shape in shapes)
