"""Text that a person typed, or a spreadsheet saved, read by the type that a schema wants there."""

import json
from collections.abc import Sequence

from surestep.mending.mend import mend, whole_numbers
from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import ALL_TYPES, root_slot
from surestep.values import Json, NotJsonError, to_json


def read_cell(text: str, schema: Schema | None, path: Sequence[str] = ()) -> Json:
    """Text stays text where text is wanted. What cannot be read stays text too, for the gate to refuse."""
    shapes = root_slot(schema).shapes if schema else ()
    for key in path:
        shapes = tuple(
            inner for shape in shapes if "object" in shape.types for inner in shape.member(key).shapes
        )
    typed = [shape for shape in shapes if shape.types != ALL_TYPES]
    if schema and typed:
        mended = _mended(text, schema, path)
        if mended != text or any("string" in shape.types for shape in typed):
            return mended
    try:
        return to_json(json.loads(text))
    except (ValueError, RecursionError):
        return text


def _mended(text: str, schema: Schema, path: Sequence[str]) -> Json:
    """`42`, `TRUE` and `High` are read as they are in a model's reply."""
    value: Json = text
    for key in reversed(path):
        value = {key: value}
    try:
        value = to_json(value)
    except NotJsonError:
        return text
    value = whole_numbers(value if schema.is_valid(value) else mend(value, schema)[0], root_slot(schema))
    for key in path:
        value = value.get(key, text) if isinstance(value, dict) else text
    return value
