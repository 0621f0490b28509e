"""A JSON Schema, checked and compiled once."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

import jsonschema_rs

from surestep.spec.schema.faults import SchemaError
from surestep.spec.schema.keywords import map_refs, map_subschemas, walk
from surestep.spec.schema.normalise import bundle, free_name
from surestep.spec.schema.patterns import BudgetedPattern, PatternTooCostlyError, backtracks, within_budget
from surestep.spec.schema.references import Resources
from surestep.values import Json

__all__ = ["Schema", "SchemaError"]

_Derived = TypeVar("_Derived")

_DOCUMENT_URI = "urn:surestep:document"


class Schema:
    """Immutable, and hashed by identity.

    `document` is one self-contained draft 2020-12 schema in which every `$ref` is `#` or `#/$defs/NAME`.
    Values are judged against the schema as it was written.
    """

    def __init__(self, document: Json, resources: Resources | None = None, *, unknown: bool = False) -> None:
        self.document = document
        self.is_unknown = unknown
        self.written = resources.root if resources else None
        self._backtracks = any("pattern" in node and backtracks(node["pattern"]) for node in walk(document))
        self._derived: dict[Callable[[Schema], Any], Any] = {}
        self._node_validators: dict[int, tuple[Json, jsonschema_rs.Validator]] = {}
        if resources is None:
            self._validator = self._compile(document, offline=True)
        else:
            self._validator = self._compile(
                resources.files[resources.uri],
                base_uri=resources.uri,
                retriever=resources.files.__getitem__,
                formats=_FORMATS_AFTER_DRAFT_7 if resources.has_draft_7 else None,
            )

    @classmethod
    def from_json(
        cls, contents: Json, *, uri: str | None = None, retrieve: Callable[[str], Json] | None = None
    ) -> "Schema":
        """`uri` is that of the file which holds the schema, and `retrieve` reads another `file://` URI."""
        resources = Resources(contents, uri, retrieve)
        document = bundle(resources)
        try:
            return cls(document, resources)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise SchemaError(f"this schema can't be used: {str(error).splitlines()[0]}", uri) from None

    @classmethod
    def from_example(cls, example: Json) -> "Schema":
        """Every key is required, numbers are `number`, and null and the items of `[]` are anything."""
        return cls(_infer([example]))

    @classmethod
    def compose(cls, skeleton: Json) -> "Schema":
        """A schema from JSON in which some subschemas are Schema objects."""
        definitions: dict[str, Json] = {}

        def expand(_: object, node: Json) -> Json:
            return node._embed(definitions) if isinstance(node, Schema) else map_subschemas(node, expand)

        document = expand((), skeleton)
        return cls({**document, "$defs": definitions} if definitions else document)

    @classmethod
    def unknown(cls) -> "Schema":
        """Stands for a schema whose fault is already reported."""
        return cls({}, unknown=True)

    def resolve(self, ref: str) -> Json:
        return self.document if ref == "#" else self.document["$defs"][ref.removeprefix("#/$defs/")]

    def is_valid(self, value: Json) -> bool:
        return self._passes(self._validator, value) if self._backtracks else self._validator.is_valid(value)

    def accepts(self, node: Json, value: Json) -> bool:
        """Whether one node of `document` accepts a value."""
        if isinstance(node, bool):
            return node
        if id(node) not in self._node_validators:
            absolute = map_refs(node, lambda ref: _DOCUMENT_URI + ref)
            # Holding the node keeps its id from being used again.
            self._node_validators[id(node)] = (
                node,
                self._compile(absolute, registry=self._registry, offline=True),
            )
        return self._passes(self._node_validators[id(node)][1], value)

    def derived(self, derive: Callable[["Schema"], _Derived]) -> _Derived:
        """The result of a pure function of this schema, worked out once."""
        try:
            result: _Derived = self._derived[derive]
        except KeyError:
            result = self._derived.setdefault(derive, derive(self))
        return result

    @cached_property
    def _registry(self) -> jsonschema_rs.Registry:
        return jsonschema_rs.Registry([(_DOCUMENT_URI, self.document)])

    def _compile(self, contents: Json, **options: Any) -> jsonschema_rs.Validator:
        keywords: Any = {"pattern": BudgetedPattern} if self._backtracks else None
        return jsonschema_rs.validator_for(contents, validate_formats=True, keywords=keywords, **options)

    def _passes(self, validator: jsonschema_rs.Validator, value: Json) -> bool:
        try:
            return within_budget(validator.is_valid, value) if self._backtracks else validator.is_valid(value)
        except PatternTooCostlyError:
            return False

    def _embed(self, definitions: dict[str, Json]) -> Json:
        """This schema as a node of another, whose `$defs` gain what it refers to."""
        if isinstance(self.document, bool):
            return self.document
        root = {key: held for key, held in self.document.items() if key != "$defs"}
        parts = {f"#/$defs/{name}": (name, node) for name, node in self.document.get("$defs", {}).items()}
        if any(node.get("$ref") == "#" for node in walk(self.document)):
            parts["#"] = root.get("title", "value"), root
            root = {"$ref": "#"}
        names = {}
        for ref, (wanted, _) in parts.items():
            names[ref] = free_name(wanted, definitions)
            definitions[names[ref]] = True
        move = partial(map_refs, change=lambda ref: f"#/$defs/{names[ref]}")
        definitions.update({names[ref]: move(node) for ref, (_, node) in parts.items()})
        return move(root)


def _has_format(name: str, text: str) -> bool:
    return jsonschema_rs.is_valid({"format": name}, text, validate_formats=True)


_FORMATS_AFTER_DRAFT_7 = {name: partial(_has_format, name) for name in ("uuid", "duration")}
"""Draft 7 schemas use these widely, and their authors expect them to be checked."""

_EXAMPLE_TYPES = {
    bool: "boolean",
    int: "number",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}


def _infer(examples: list[Json]) -> Json:
    """The schema of values that stand in the same place, such as the items of a list."""
    if not examples or None in examples:
        return {}
    by_type: dict[str, list[Json]] = {}
    for example in examples:
        by_type.setdefault(_EXAMPLE_TYPES[type(example)], []).append(example)
    options = [{"type": name, **_infer_parts(name, group)} for name, group in by_type.items()]
    return options[0] if len(options) == 1 else {"anyOf": options}


def _infer_parts(type_name: str, examples: list[Json]) -> dict[str, Json]:
    if type_name == "array":
        return {"items": _infer([item for example in examples for item in example])}
    if type_name != "object":
        return {}
    members: dict[str, list[Json]] = {}
    for example in examples:
        for key, member in example.items():
            members.setdefault(key, []).append(member)
    return {
        "properties": {key: _infer(group) for key, group in members.items()},
        "required": [key for key, group in members.items() if len(group) == len(examples)],
    }
