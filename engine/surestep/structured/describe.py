"""Tells a model the shape of its reply as a plain list of fields. Small models copy raw JSON Schema back."""

from collections.abc import Iterator, Sequence

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import ALL_TYPES, Shape, Slot, root_slot
from surestep.structured.wording import BOUNDS, bound, counted, format_name, one_of
from surestep.values import Json, dump_json

_TYPES = {
    "object": "object",
    "array": "list",
    "string": "string",
    "number": "number",
    "integer": "integer",
    "boolean": "true or false",
    "null": "null",
}
_KEYWORDS_OF = {
    "object": "properties required additionalProperties patternProperties minProperties maxProperties",
    "array": "items prefixItems contains minItems maxItems uniqueItems",
}
_BOUND_TYPES = {"": "integer", "character": "string", "item": "array", "key": "object"}
_SHORT_LIST = 4
_MAX_LEVELS = 40


def describe(schema: Schema) -> str:
    """Every field, description and constraint."""
    return schema.derived(_description)


def instruction(schema: Schema, examples: Sequence[Json] = ()) -> str:
    """The whole request for a reply that fits the schema."""
    request = schema.derived(_request)
    return (
        "\n".join([request, *(f"Example: {dump_json(each)}" for each in examples)]) if examples else request
    )


def _request(schema: Schema) -> str:
    slot = root_slot(schema)
    if _is_record(slot):
        return f"Reply with only a JSON object that has these fields:\n{describe(schema)}"
    return f"Reply with only this JSON value:\n{describe(schema)}"


def _description(schema: Schema) -> str:
    slot = root_slot(schema)
    writer = _Writer()
    if not _is_record(slot):
        return "\n".join(writer.entry("", slot, "", 0))
    shape = slot.shapes[0]
    notes = [f"The whole object: {each}" for each in (*_notes(shape.nodes), *_constraints(shape))]
    return "\n".join([*writer.parts(shape, "", 0), *notes])


def _is_record(slot: Slot) -> bool:
    return len(slot.shapes) == 1 and _types(slot.shapes[0]) == ["object"] and bool(_fields(slot.shapes[0]))


def _fields(shape: Shape) -> list[str]:
    return list(dict.fromkeys([*shape.properties, *shape.required])) if shape.choices is None else []


def _types(shape: Shape) -> list[str]:
    """An author who lists properties and no type means an object."""
    if shape.types == ALL_TYPES:
        return [name for name, words in _KEYWORDS_OF.items() if any(map(shape.stated, words.split()))][:1]
    return [
        name for name in _TYPES if name in shape.types and (name != "integer" or "number" not in shape.types)
    ]


def _constraints(shape: Shape) -> Iterator[str]:
    for keyword, (_, unit) in BOUNDS.items():
        if _BOUND_TYPES[unit] in shape.types:
            yield from dict.fromkeys(bound(keyword, limit) for limit in shape.stated(keyword))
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


class _Writer:
    def __init__(self) -> None:
        self.described: dict[tuple[int, ...], str] = {}
        """Where each shape was first laid out, so that recursion ends and a long one appears once."""
        self.lengths: dict[tuple[int, ...], int] = {}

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
        options = []
        for number, shape in enumerate(shapes, 1):
            notes = [note for note in _notes(shape.nodes) if note not in _notes(slot.common.nodes)]
            notes = notes or _telling_title(shape.nodes[len(slot.common.nodes) :], "")
            parts = self.parts(shape, f"{path} form {number}".strip(), level + 1)
            options.append((_kind(shape), notes, parts))
        if not any(notes or parts for _, notes, parts in options):
            return "; or ".join(dict.fromkeys(kind for kind, _, _ in options)), []
        lines = []
        for number, (kind, notes, parts) in enumerate(options, 1):
            lines += [f"{'  ' * level}{number}. {': '.join([kind, *notes])}", *parts]
        return "one of these forms", lines

    def parts(self, shape: Shape, path: str, level: int) -> list[str]:
        key = tuple(
            id(node) for node in shape.nodes if node.keys() - {"$ref", "description", "default", "title"}
        )
        if key in self.described and self.lengths.get(key, _SHORT_LIST + 1) > _SHORT_LIST:
            return [f"{'  ' * level}(the same structure as {self.described[key]})"]
        if shape.choices is not None or level > _MAX_LEVELS:
            return []
        self.described.setdefault(key, path or "the whole value")
        lines: list[str] = []
        if "object" in shape.types:
            lines += self.members(shape, path, level)
        if "array" in shape.types:
            lines += self.items(shape, path, level)
        lines += self.conditions(shape, path, level)
        self.lengths[key] = len(lines)
        return lines

    def members(self, shape: Shape, path: str, level: int) -> Iterator[str]:
        for name in _fields(shape):
            slot = shape.member(name)
            flags = [] if name in shape.required else ["optional"]
            flags += [
                f"default {dump_json(default)}" for default in slot.common.stated("default")[:1] if flags
            ]
            yield from self.entry(dump_json(name), slot, f"{path}.{name}".lstrip("."), level, flags)
        for patterns in shape.stated("patternProperties"):
            for pattern, node in patterns.items():
                yield from self.entry(f"each key matching {pattern}", shape.slot(node), f"{path}.*", level)
        for keyword in ("additionalProperties", "unevaluatedProperties"):
            if any(isinstance(node, dict) and node for node in shape.stated(keyword)):
                label = "any other key" if _fields(shape) else "any key"
                yield from self.entry(f"the value of {label}", shape.within(keyword), f"{path}.*", level)
        if shape.stated("propertyNames"):
            yield from self.entry("each key's name", shape.within("propertyNames"), path, level)

    def items(self, shape: Shape, path: str, level: int) -> Iterator[str]:
        for index in range(shape.positions):
            yield from self.entry(f"item {index + 1}", shape.item(index), f"{path}[{index}]", level)
        rest = shape.item(shape.positions) if shape.stated("items") else shape.within("unevaluatedItems")
        if _plain_item(shape) == "objects":
            yield from self.parts(rest.shapes[0], f"{path}[]" if path else "each item", level)
        elif (any(rest.nodes) and not _plain_item(shape)) or not rest.shapes:
            yield from self.entry(
                "each further item" if shape.positions else "each item", rest, f"{path}[]", level
            )
        for node in shape.nodes:
            if "contains" in node:
                most = f" and at most {node['maxContains']}" if "maxContains" in node else ""
                label = f"at least {counted(node.get('minContains', 1), 'item')}{most}"
                yield from self.entry(label, shape.slot(node["contains"]), f"{path}[]", level)

    def conditions(self, shape: Shape, path: str, level: int) -> Iterator[str]:
        indent = "  " * level
        for node in shape.nodes:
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
        if shape.has_unopened_union:
            for branches in shape.stated("anyOf") + shape.stated("oneOf"):
                for number, branch in enumerate(branches):
                    yield from self.clause("or" if number else "Either", shape.slot(branch), path, level)

    def clause(self, word: str, slot: Slot, path: str, level: int) -> Iterator[str]:
        head, *parts = self.entry("", slot, path, level + 1)
        yield f"{'  ' * level}{word}:" + ("" if head == "object" else f" {head}")
        # In a condition, a field's type is stated elsewhere, and what matters is that it is there.
        for line in parts:
            yield line.replace("(any value)", "(present)").replace(", optional)", ")")
