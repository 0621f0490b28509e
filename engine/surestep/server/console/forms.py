"""A schema as the fields of a form. `assets/form/` draws them.

Fields refer to each other by their place in one list, so a recursive schema is finite. Values are given as
JSON text, because a browser would round a big number.
"""

from collections.abc import Sequence

from surestep.spec.schema import Schema
from surestep.spec.schema.defaults import default_holds_itself, usable_default
from surestep.spec.schema.shapes import ALL_TYPES, Shape, Slot, root_slot
from surestep.spec.schema.wording import BOUNDS, bound
from surestep.values import Json, dump_json

_MOST_FIELDS = 2_000
_MOST_OPTIONS = 30
_ONE_LINE = 200
_TYPE_LABELS = {
    "string": "Text",
    "number": "A number",
    "integer": "A whole number",
    "boolean": "Yes or no",
    "object": "A set of fields",
    "array": "A list",
}
_FORMATS = {"date-time": "2030-01-31T09:30:00Z", "time": "09:30:00Z"}

TEXT_FORM: Json = [{"kind": "text", "long": True}]


def form_of(schema: Schema) -> list[Json]:
    """The first field is the whole value."""
    form = _Form()
    form.place_of(root_slot(schema))
    # Not by recursion: a chain of references may be long.
    for slot, place in form.pending:
        form.fields[place] = form.describe(slot) if place < _MOST_FIELDS else {"kind": "json"}
    for slot, place in form.pending:
        for value in () if default_holds_itself(slot) else usable_default(slot):
            form.fields[place]["default"] = dump_json(value)
    return form.fields


class _Form:
    def __init__(self) -> None:
        self.fields: list[Json] = []
        self.pending: list[tuple[Slot, int]] = []
        self._places: dict[Slot, int] = {}

    def place_of(self, slot: Slot) -> int:
        if slot not in self._places:
            self._places[slot] = self._add(None)
            self.pending.append((slot, self._places[slot]))
        return self._places[slot]

    def describe(self, slot: Slot) -> Json:
        shapes = [shape for shape in slot.shapes if shape.types != {"null"}] or slot.shapes
        stated = {
            # A title behind a `$ref` names a type, which several fields may share.
            "title": [node["title"] for node in slot.nodes if isinstance(node, dict) and "title" in node],
            "description": (shapes[0] if len(shapes) == 1 else slot.common).stated("description"),
        }
        notes = {key: texts[0] for key, texts in stated.items() if texts}
        return {**self._control(slot, shapes), **notes, "nullable": "null" in slot.types}

    def _add(self, field: Json) -> int:
        self.fields.append(field)
        return len(self.fields) - 1

    def _control(self, slot: Slot, shapes: Sequence[Shape]) -> Json:
        listed = [_option(shape, value) for shape in shapes for value in shape.choices or ()]
        listed = [option for option in listed if option["json"] != "null"] or listed
        unlisted = [shape for shape in shapes if shape.choices is None]
        if any(shape.types == ALL_TYPES and not shape.meant_types for shape in unlisted):
            return {"kind": "json"}
        ways = [(shape, name) for shape in unlisted for name in shape.meant_types if name != "null"]
        choice = {"kind": "choice", "options": listed}
        if (count := len(ways) + bool(listed)) == 1:
            return choice if listed else self._of_type(slot, *ways[0], is_only=True)
        if not 0 < count <= _MOST_OPTIONS:
            return {"kind": "json"}
        labels = {}
        if len(listed) == 1:
            labels[self._add(choice | {"default": listed[0]["json"]})] = listed[0]["label"]
        elif listed:
            labels[self._add(choice)] = "A listed value"
        for way in ways:
            place = self._add(self._of_type(slot, *way, is_only=len(ways) == 1))
            labels[place] = _label(slot, *way)
        return {"kind": "union", "ways": [{"label": label, "field": at} for at, label in labels.items()]}

    def _of_type(self, slot: Slot, shape: Shape, name: str, is_only: bool) -> Json:
        bounds = [bound(key, limit) for key in BOUNDS for limit in shape.limits(key)]
        hint = {"hint": ", ".join(bounds).capitalize() + "."} if bounds else {}
        match name:
            case "string":
                return _text(shape) | hint
            case "number" | "integer":
                return {"kind": "number", "whole": name == "integer"} | hint
            case "boolean":
                options = [{"label": "Yes", "json": "true"}, {"label": "No", "json": "false"}]
                return {"kind": "choice", "options": options}
            case "array" if not shape.positions:
                least, most = shape.limits("minItems") or [0], shape.limits("maxItems") or [None]
                item = self.place_of(shape.item(0))
                return {"kind": "list", "item": item, "least": least[0], "most": most[0]} | hint
            case "object" if shape.keys or shape.is_closed:
                # Those that only a condition brings are offered too.
                keys = dict.fromkeys([*shape.keys, *(slot.possible.keys if is_only else ())])
                members = [self._member(slot, shape, key) for key in keys]
                return {"kind": "object", "members": [member for member in members if member]}
        return {"kind": "json", "hint": "A JSON list." if name == "array" else "A JSON object."}

    def _member(self, slot: Slot, shape: Shape, key: str) -> Json:
        own = (shape if key in shape.keys else slot.possible).member(key)
        if not own.types:
            return None
        member = {"name": key, "required": key in shape.required, "field": self.place_of(own)}
        only = own.common.choices or []
        return member | ({"fixed": dump_json(only[0])} if member["required"] and len(only) == 1 else {})


def _text(shape: Shape) -> Json:
    [kind, *_] = [*shape.stated("format"), None]
    is_short = kind or shape.stated("pattern") or any(n <= _ONE_LINE for n in shape.limits("maxLength"))
    example = {"hint": f"Such as {_FORMATS[kind]}."} if kind in _FORMATS else {}
    return {"kind": "text", "format": kind, "long": not is_short} | example


def _option(shape: Shape, value: Json) -> Json:
    """A branch with one value and a title is how a schema labels a choice."""
    titles = [node["title"] for node in shape.nodes if "title" in node and "const" in node]
    written = value if isinstance(value, str) and value.strip() else dump_json(value)
    return {"label": titles[0] if titles else written, "json": dump_json(value)}


def _label(slot: Slot, shape: Shape, name: str) -> str:
    if name == "object" and slot.tag:
        return ", ".join(map(str, shape.member(slot.tag).common.choices or ()))
    shared = set(map(id, slot.common.nodes))
    titles = [node["title"] for node in shape.nodes if "title" in node and id(node) not in shared]
    if titles:
        return str(titles[0])
    return f"With {', '.join(shape.keys[:4])}" if name == "object" and shape.keys else _TYPE_LABELS[name]
