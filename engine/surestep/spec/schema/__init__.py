"""The one reading of JSON Schema. A schema of any draft is checked, normalised and compiled once."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, TypeVar

import jsonschema_rs

from surestep.spec.schema.drafts import Draft
from surestep.spec.schema.examples import schema_of
from surestep.spec.schema.faults import SchemaError
from surestep.spec.schema.keywords import map_refs, map_subschemas, walk
from surestep.spec.schema.normalise import free_name, normalise
from surestep.spec.schema.patterns import (
    BudgetedPattern,
    PatternTooCostlyError,
    backtracks,
    keys_within_budget,
    within_budget,
)
from surestep.spec.schema.references import Resources
from surestep.values import Json

__all__ = ["Schema", "SchemaError"]

_Derived = TypeVar("_Derived")

_DOCUMENT_URI = "urn:surestep:document"
_CONTENT = ("contentEncoding", "contentMediaType")


class Schema:
    """Immutable, and hashed by identity.

    `document` is one self-contained draft 2020-12 schema in which every `$ref` is `#` or `#/$defs/NAME`.
    """

    def __init__(self, document: Json, resources: Resources | None = None, *, unknown: bool = False) -> None:
        self.document = document
        self.is_unknown = unknown
        self.resources = resources
        """Where its parts were written."""
        nodes = list(walk(document))
        self._key_patterns = [
            it for node in nodes for it in node.get("patternProperties", ()) if backtracks(it)
        ]
        self._backtracks = bool(self._key_patterns) or any(
            "pattern" in node and backtracks(node["pattern"]) for node in nodes
        )
        self._keywords: dict[str, Any] = {"pattern": BudgetedPattern} if self._backtracks else {}
        used = resources.used if resources else ()
        if any(
            key in place.keywords for place in used if Draft.V6 <= place.draft <= Draft.V7 for key in _CONTENT
        ):
            self._keywords |= dict.fromkeys(_CONTENT, _Content)
        self._derived: dict[Callable[[Schema], Any], Any] = {}
        self._node_validators: dict[int, tuple[Json, jsonschema_rs.Validator]] = {}
        self._validator = self._compile(document)

    @classmethod
    def from_json(
        cls,
        contents: Json,
        *,
        uri: str | None = None,
        retrieve: Callable[[str], Json] | None = None,
        nullable: bool = True,
    ) -> "Schema":
        """`uri` is that of the file which holds the schema, and `retrieve` reads another `file://` URI.

        Without `nullable`, OpenAPI's keyword of that name is passed over.
        """
        resources = Resources(contents, uri, retrieve)
        document = normalise(resources, nullable=nullable)
        try:
            return cls(document, resources)
        except (ValueError, jsonschema_rs.ReferencingError) as error:
            raise SchemaError(f"this schema can't be used: {str(error).splitlines()[0]}", uri) from None

    @classmethod
    def from_example(cls, example: Json) -> "Schema":
        """Every key is required, numbers are `number`, and null and the items of `[]` are anything."""
        return cls(schema_of([example]))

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

    @cached_property
    def as_written(self) -> Json:
        """`document` with `nullable` in its author's words, which is how recordings hold it."""
        return normalise(self.resources, nullable=False) if self.resources else self.document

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
                self._compile(absolute, registry=self._registry),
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
        return jsonschema_rs.Draft202012Validator(
            contents, validate_formats=True, keywords=self._keywords or None, offline=True, **options
        )

    def _passes(self, validator: jsonschema_rs.Validator, value: Json) -> bool:
        def judge(each: Json) -> bool:
            is_affordable = not self._key_patterns or keys_within_budget(self._key_patterns, each)
            return is_affordable and validator.is_valid(each)

        try:
            return within_budget(judge, value) if self._backtracks else validator.is_valid(value)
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


class _Content:
    """Up to draft 7, `contentEncoding` and `contentMediaType` are checked. Later they are only notes."""

    def __init__(self, parent_schema: dict[str, Json], value: Json, schema_path: list[str | int]) -> None:
        stated = {key: parent_schema[key] for key in _CONTENT if key in parent_schema}
        self.validate = jsonschema_rs.Draft7Validator(stated).validate
