"""The fields of an output that hold labels: values that the schema lists."""

from functools import lru_cache

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Shape, Slot, root_slot
from surestep.values import Json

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
    is_scalar = not any(shape.types & {"array", "object"} for shape in shapes)
    return bool(shapes) and is_scalar and _listed(shapes) is not None


def labels_at(slots: list[Slot]) -> list[Json] | None:
    """None for a place that is open, or a constant. `choices` may leave a label only one value, though."""
    shapes = [shape for slot in slots for shape in slot.shapes]
    listed = _listed(shapes)
    return listed if len(listed or ()) > 1 or any(shape.stated("enum") for shape in shapes) else None


def _listed(shapes: list[Shape]) -> list[Json] | None:
    """Every value that they allow, if they list them all."""
    listed: list[Json] = []
    for shape in shapes:
        if shape.choices is not None:
            listed += shape.choices
        elif shape.types <= {"boolean", "null"}:
            listed += [True, False] * ("boolean" in shape.types) + [None] * ("null" in shape.types)
        else:
            return None
    return listed
