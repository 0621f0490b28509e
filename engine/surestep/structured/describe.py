"""Tells a model the shape of its reply as a plain list of fields. Small models copy raw JSON Schema back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import BOUNDS
from surestep.spec.schema.shapes import Shape, Slot, root_slot
from surestep.spec.schema.wording import bound, exactly, format_name, one_of
from surestep.values import Json, dump_json
from surestep.wording import counted

_TYPES = {
    "object": "object",
    "array": "list",
    "string": "string",
    "number": "number",
    "integer": "integer",
    "boolean": "true or false",
    "null": "null",
}
_SHORT_LIST = 4
_MAX_LEVELS = 40
_CLOSED = "No other keys."


def describe(schema: Schema) -> str:
    """Every field, description and constraint."""
    return schema.derived(_description)


def instruction(schema: Schema, examples: Sequence[Json]) -> str:
    """The whole request for a reply that fits the schema."""
    return "\n".join([schema.derived(_request), *(f"Example: {dump_json(each)}" for each in examples)])


def _request(schema: Schema) -> str:
    slot = root_slot(schema)
    if _is_record(slot):
        return f"Reply with only a JSON object that has these fields:\n{describe(schema)}"
    return f"Reply with only this JSON value:\n{describe(schema)}"


def _description(schema: Schema) -> str:
    slot = root_slot(schema)
    writer = _Writer()
    if _is_record(slot):
        shape = slot.shapes[0]
        notes = [f"The whole object: {each}" for each in (*_notes(shape.nodes), *_constraints(shape))]
        lines = [*writer.parts(shape, "", 0), *notes]
    else:
        lines = writer.entry("", slot, "", 0)
    others = [line for line in lines if line.strip() != _CLOSED]
    if not writer.has_open_object and len(lines) - len(others) > 1:
        lines = [*others, "No object has keys other than those described."]
    return "\n".join(lines)


def _is_record(slot: Slot) -> bool:
    return len(slot.shapes) == 1 and _types(slot.shapes[0]) == ["object"] and bool(_fields(slot.shapes[0]))


def _fields(shape: Shape) -> list[str]:
    return list(shape.keys) if shape.choices is None else []


def _types(shape: Shape) -> list[str]:
    return [name for name in _TYPES if name in shape.meant_types]


def _layout(shape: Shape) -> str:
    """Equal for shapes that say the same, whether it is written out twice or referred to."""
    opened = {"$defs", "$ref", "allOf", *(() if shape.has_unopened_union else ("anyOf", "oneOf"))}
    return dump_json(
        [{key: held for key, held in node.items() if key not in opened} for node in shape.essence]
    )


def _constraints(shape: Shape) -> Iterator[str]:
    for name in filter(shape.types.__contains__, BOUNDS):
        least, most = BOUNDS[name][0], BOUNDS[name][-1]
        if name != "integer" and shape.limits(least) and shape.limits(least) == shape.limits(most):
            yield exactly(least, shape.limits(least)[0])
        else:
            yield from (bound(keyword, limit) for keyword in BOUNDS[name] for limit in shape.limits(keyword))
    if "string" in shape.types:
        yield from map(format_name, shape.stated("format"))
        yield from (f"matching the pattern {pattern}" for pattern in shape.stated("pattern"))
    if "array" in shape.types and any(shape.stated("uniqueItems")):
        yield "no item twice"


def _notes(nodes: Sequence[Json]) -> list[str]:
    notes = [" ".join(node["description"].split()) for node in nodes if node.get("description")]
    notes += [
        f"For example {', '.join(map(dump_json, node['examples']))}" for node in nodes if node.get("examples")
    ]
    return list(dict.fromkeys(notes))


def _telling_title(nodes: Sequence[Json], label: str) -> list[str]:
    """Generators make a title of each key and class name, which would only cost tokens."""
    titles = [node["title"] for node in nodes if isinstance(node, dict) and " " in node.get("title", "")]
    return [title for title in titles[:1] if _letters(title) != _letters(label)]


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def _kind(shape: Shape) -> str:
    """The type with its constraints, on one line."""
    if shape.choices is not None:
        return one_of(shape.choices) if len(shape.choices) > 1 else f"exactly {one_of(shape.choices)}"
    names = [_TYPES[name] for name in _types(shape)]
    if "list" in names and (item := _plain_item(shape)):
        names[names.index("list")] = f"list of {item}"
    return ", ".join([" or ".join(names) or "any value", *_constraints(shape)])


def _plain_item(shape: Shape) -> str | None:
    """The plural for a list's items, if they need no line of their own."""
    shapes = shape.item(0).shapes
    if shape.positions or len(shapes) != 1 or _notes(shapes[0].nodes) or any(_constraints(shapes[0])):
        return None
    item = shapes[0]
    if _types(item) == ["object"] and _fields(item):
        return "objects"
    simple = all(node.keys() <= {"type", "title", "$ref"} for node in item.nodes)
    return f"{_types(item)[0]}s" if simple and len(_types(item)) == 1 else None


def _meaning(slot: Slot) -> str:
    notes = _notes(slot.common.nodes), slot.common.stated("default")[:1]
    return _layout(slot.common) + dump_json(notes)


def _shared_fields(objects: list[Shape]) -> dict[str, bool]:
    """The fields that are alike in all of several objects, and whether all require them."""
    return {
        name: all(name in shape.required for shape in objects)
        for name in (objects[0].keys if len(objects) > 1 else ())
        if all(name in shape.keys for shape in objects)
        and len({_meaning(slot) for slot in {shape.member(name) for shape in objects}}) == 1
    }


@dataclass
class _Union:
    """What the forms of a union need not say again."""

    common: Shape
    shared: dict[str, bool]
    number: int = 0
    """Of the form in hand."""
    given: dict[tuple[str, bool, str], list[str]] = field(default_factory=dict)
    """The lines for a field that an earlier form has."""

    def own_nodes(self, shape: Shape) -> list[Json]:
        return [node for node in shape.nodes if not any(node is other for other in self.common.nodes)]


class _Writer:
    def __init__(self) -> None:
        self.described: dict[str, str] = {}
        """Where each layout was first given, so that recursion ends and a long one appears once."""
        self.lengths: dict[str, int] = {}
        self.has_open_object = False

    def entry(self, label: str, slot: Slot, path: str, level: int, flags: Sequence[str] = ()) -> list[str]:
        """The line for one place, then those for its parts. With no label, the line has no bullet."""
        shared = slot.common.nodes
        shapes = [shape for shape in slot.shapes if shape.types != {"null"}] or list(slot.shapes)
        nullable = ["or null"] if len(shapes) < len(slot.shapes) else []
        below = level + bool(label)
        if len(shapes) == 1:
            kind, notes, parts = _kind(shapes[0]), _notes(shapes[0].nodes), self.parts(shapes[0], path, below)
        else:
            (kind, parts), notes = self.union(slot, shapes, path, below), _notes(shared)
        notes = notes or _telling_title(slot.nodes, label)
        summary = ", ".join([kind, *nullable, *flags])
        head = f"{'  ' * level}- {label} ({summary})" if label else summary
        return [f"{head}: {' '.join(notes)}" if notes else head, *parts]

    def union(self, slot: Slot, shapes: list[Shape], path: str, level: int) -> tuple[str, list[str]]:
        if not shapes:
            return "not allowed", []
        key = " or ".join(map(_layout, shapes))
        if earlier := self.earlier(key, path, level):
            return "one of these forms", earlier
        indent, common = "  " * level, slot.common
        objects = [shape for shape in shapes if "object" in _types(shape) and shape.choices is None]
        shared = _shared_fields(objects)
        lines = [
            line
            for name, needed in shared.items()
            for line in self.field(objects[0], name, needed, path, level + 1)
        ]
        lines = [f"{indent}Every {'form' if objects == shapes else 'object'} has:", *lines] if lines else []
        union = _Union(common, shared)
        options = []
        for shape in shapes:
            union.number += 1
            notes = [note for note in _notes(shape.nodes) if note not in _notes(common.nodes)]
            notes = notes or _telling_title(union.own_nodes(shape), "")
            parts = self.parts(shape, f"{path} form {union.number}".strip(), level + 1, union)
            options.append((_kind(shape), notes, parts))
        conditions = list(self.conditions(common, common.nodes, path, level))
        if not lines and not conditions and not any(notes or parts for _, notes, parts in options):
            self.lengths[key] = 0
            if all(shape.choices is not None for shape in shapes):
                return one_of([choice for shape in shapes for choice in shape.choices or ()]), []
            return "; or ".join(dict.fromkeys(kind for kind, _, _ in options)), []
        for number, (kind, notes, parts) in enumerate(options, 1):
            lines += [f"{indent}{number}. {': '.join([kind, *notes])}", *parts]
        self.lengths[key] = len(lines + conditions)
        return "one of these forms", lines + conditions

    def earlier(self, key: str, path: str, level: int) -> list[str]:
        """A line that stands for a layout, if it is long and was given before, or is being given."""
        if key in self.described and self.lengths.get(key, _SHORT_LIST + 1) > _SHORT_LIST:
            return [f"{'  ' * level}(the same structure as {self.described[key]})"]
        self.described.setdefault(key, path or "the whole value")
        return []

    def parts(self, shape: Shape, path: str, level: int, union: _Union | None = None) -> list[str]:
        if shape.choices is not None or level > _MAX_LEVELS:
            return []
        key = _layout(shape)
        if earlier := self.earlier(key, path, level):
            return earlier
        lines: list[str] = []
        if "object" in shape.types:
            lines += self.fields(shape, path, level, union)
            lines += self.other_keys(shape, path, level)
        if "array" in shape.types:
            lines += self.items(shape, path, level)
        lines += self.conditions(shape, union.own_nodes(shape) if union else shape.nodes, path, level)
        if shape.has_unopened_union:
            for branches in shape.stated("anyOf") + shape.stated("oneOf"):
                for number, branch in enumerate(branches):
                    lines += self.clause("or" if number else "Either", shape.slot(branch), path, level)
        self.lengths[key] = len(lines) + len(union.shared if union else ())
        return lines

    def fields(self, shape: Shape, path: str, level: int, union: _Union | None) -> Iterator[str]:
        for name in _fields(shape):
            label, needed = f"{'  ' * level}- {dump_json(name)}", name in shape.required
            if union is None:
                yield from self.field(shape, name, needed, path, level)
            elif name in union.shared:
                yield from [f"{label} (required)"] if needed and not union.shared[name] else []
            elif earlier := union.given.get(key := (name, needed, _meaning(shape.member(name)))):
                yield from earlier
            else:
                lines = self.field(shape, name, needed, path, level)
                union.given[key] = min(
                    lines, [f"{label} (as in form {union.number})"], key=lambda it: len("".join(it))
                )
                yield from lines

    def field(self, shape: Shape, name: str, is_required: bool, path: str, level: int) -> list[str]:
        slot = shape.member(name)
        defaults = [f"default {dump_json(default)}" for default in slot.common.stated("default")[:1]]
        flags = [] if is_required else ["optional", *defaults]
        return self.entry(dump_json(name), slot, f"{path}.{name}".lstrip("."), level, flags)

    def other_keys(self, shape: Shape, path: str, level: int) -> Iterator[str]:
        for pattern, slot in shape.patterns:
            yield from self.entry(f"each key matching {pattern}", slot, f"{path}.*", level)
        if shape.is_closed:
            yield "  " * level + _CLOSED
        elif any(shape.other_members.common.nodes):
            label = "any other key" if _fields(shape) else "any key"
            yield from self.entry(f"the value of {label}", shape.other_members, f"{path}.*", level)
        elif "object" in _types(shape):
            self.has_open_object = True
        if any(node not in (True, {}, {"type": "string"}) for node in shape.stated("propertyNames")):
            yield from self.entry("each key's name", shape.within("propertyNames"), path, level)

    def items(self, shape: Shape, path: str, level: int) -> Iterator[str]:
        for index in range(shape.positions):
            yield from self.entry(f"item {index + 1}", shape.item(index), f"{path}[{index}]", level)
        rest = shape.other_items
        is_full = any(most <= shape.positions for most in shape.limits("maxItems"))
        if _plain_item(shape) == "objects":
            yield from self.parts(rest.shapes[0], f"{path}[]" if path else "each item", level)
        elif not is_full and ((any(rest.nodes) and not _plain_item(shape)) or not rest.shapes):
            yield from self.entry(
                "each further item" if shape.positions else "each item", rest, f"{path}[]", level
            )
        for node in shape.nodes:
            if "contains" in node:
                most = f" and at most {node['maxContains']}" if "maxContains" in node else ""
                label = f"at least {counted(int(node.get('minContains', 1)), 'item')}{most}"
                yield from self.entry(label, shape.slot(node["contains"]), f"{path}[]", level)

    def conditions(self, shape: Shape, nodes: Sequence[Json], path: str, level: int) -> Iterator[str]:
        indent = "  " * level
        for node in nodes:
            for name, others in node.get("dependentRequired", {}).items():
                yield f"{indent}With {dump_json(name)}, also give {', '.join(map(dump_json, others))}."
            clauses = [
                (f"With {dump_json(name)}", each) for name, each in node.get("dependentSchemas", {}).items()
            ]
            if "if" in node:
                words = {"if": "If", "then": "then", "else": "otherwise"}
                clauses += [(word, node[keyword]) for keyword, word in words.items() if keyword in node]
            if "not" in node:
                clauses.append(("Never", node["not"]))
            for word, clause in clauses:
                yield from self.clause(word, shape.slot(clause), path, level)

    def clause(self, word: str, slot: Slot, path: str, level: int) -> Iterator[str]:
        head, *parts = self.entry("", slot, path, level + 1)
        yield f"{'  ' * level}{word}:" + ("" if head == "object" else f" {head}")
        # In a condition, a field's type is stated elsewhere, and what matters is that it is there.
        for line in parts:
            yield line.replace("(any value)", "(present)").replace(", optional)", ")")
