"""Text that a person typed, or a spreadsheet saved, read by the type that a schema wants there."""

import json
from collections.abc import Sequence
from functools import reduce

from surestep.mending.mend import mend, whole_numbers
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import ALL_TYPES, Slot, member_slots, root_slot
from surestep.values import Json, NotJsonError, same, to_json


def read_cell(text: str, schema: Schema | None, path: Sequence[str] = ()) -> Json:
    """Text stays text where text is wanted. What cannot be read stays text too, for the gate to refuse."""
    slots = reduce(member_slots, path, [root_slot(schema)] if schema else [])
    typed = [shape for slot in slots for shape in slot.shapes if shape.types != ALL_TYPES]
    if typed:
        mended = _mended(text, slots)
        if mended != text or any("string" in shape.types for shape in typed):
            return mended
    try:
        return to_json(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _mended(text: str, slots: Sequence[Slot]) -> Json:
    """`42`, `TRUE` and `High` are read as they are in a model's reply, if the slots agree on how."""
    try:
        to_json(text)
    except NotJsonError:
        return text
    readings = [(whole_numbers(mend(text, slot)[0], slot), slot) for slot in slots]
    values = [value for value, slot in readings if slot.accepts(value)] or [value for value, _ in readings]
    return values[0] if all(same(values[0], value) for value in values) else text
