"""Declares the keys of a kind of mapping. One JSON Schema both judges their values and is given to editors.

These are no Pydantic models, because importing and building those took 40% of a cold `validate`.
"""

import inspect
from collections.abc import Mapping
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

import jsonschema_rs

from surestep.values import Json

_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_T = TypeVar("_T")

Nested = Annotated[_T, "nested"]
"""Not judged with its parent: the loader reads each level by itself, so that one fault hides no other."""


class Keys:
    """Each annotated attribute of a subclass is a `key`."""

    takes_vars = True


class Expected:
    """`phrase` ends the sentence "`key` must be ...". `keywords` are JSON Schema's, beyond the type."""

    def __init__(self, phrase: str, **keywords: Json) -> None:
        self.phrase = phrase
        self.keywords = keywords


class Quantity(Expected):
    """A number that a workflow may also take from `vars` or `data`."""


READS_CONSTANTS = r"\b(vars|data)\b"


class _Declared(NamedTuple):
    description: str
    default: Json
    alias: str | None


def key(description: str, default: Any = None, alias: str | None = None) -> Any:
    """`...` as the default makes the key required."""
    return _Declared(description, default, alias)


class Key:
    def __init__(self, declared: _Declared, annotation: Any) -> None:
        self.description = declared.description
        self.is_required = declared.default is ...
        self.default = None if self.is_required else declared.default
        self.annotation = annotation
        notes = [note for note in get_args(annotation)[1:] if isinstance(note, Expected)]
        self.expected = notes[-1].phrase if notes else None
        """None if the value is not judged here."""
        self.is_quantity = any(isinstance(note, Quantity) for note in notes)

    @property
    def is_text(self) -> bool:
        return get_args(self.annotation)[:1] == (str,)

    @cached_property
    def types(self) -> list[str]:
        schema = _schema(self.annotation, {})
        return [option["type"] for option in schema.get("anyOf", [schema]) if "type" in option]

    @property
    def words(self) -> list[str]:
        """Those of which its value must be one, if any."""
        return [each for each in _schema(self.annotation, {}).get("enum", ()) if isinstance(each, str)]

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        return jsonschema_rs.validator_for(_schema(self.annotation, {}))

    def has_type_of(self, value: Json) -> bool:
        """Whether the value is at worst out of bounds."""
        schema = _schema(self.annotation, {})
        return jsonschema_rs.is_valid({name: schema[name] for name in schema.keys() - _BOUNDS}, value)


_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "minLength", "maxLength", "pattern"}


def fields_of(model: type[Keys]) -> Mapping[str, Key]:
    return _fields(cast(type, model))


@cache
def _fields(model: type) -> Mapping[str, Key]:
    hints = get_type_hints(model, include_extras=True)
    return {getattr(model, name).alias or name: Key(getattr(model, name), hints[name]) for name in hints}


def json_schema(model: type[Keys]) -> Json:
    definitions: dict[str, Json] = {}
    root = _object(model, definitions)
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **root, "$defs": dict(sorted(definitions.items()))}


def _object(model: type[Keys], definitions: dict[str, Json]) -> Json:
    properties = {}
    for name, field in fields_of(model).items():
        default = {} if field.default is None else {"default": field.default}
        schema = _schema(field.annotation, definitions)
        if field.is_quantity and "string" not in field.types and model.takes_vars:
            schema = {"anyOf": [schema, {"type": "string", "pattern": READS_CONSTANTS}]}
        properties[name] = {"description": field.description, **schema, **default}
    required = [name for name, field in fields_of(model).items() if field.is_required]
    return {
        "title": model.__name__,
        "description": inspect.getdoc(model),
        "type": "object",
        "properties": properties,
        **({"required": required} if required else {}),
        "additionalProperties": False,
    }


def _schema(annotation: Any, definitions: dict[str, Json]) -> Json:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        notes = (note.keywords for note in parts[1:] if isinstance(note, Expected))
        return _schema(parts[0], definitions) | {name: held for note in notes for name, held in note.items()}
    if origin in (Union, UnionType):
        return {"anyOf": [_schema(part, definitions) for part in parts]}
    if origin is Literal:
        return {"type": _TYPES[type(parts[0])], "enum": list(parts)}
    if origin is list:
        return {"type": "array", "items": _schema(parts[0], definitions)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema(parts[1], definitions) or True}
    if annotation is Any:
        return {}
    if annotation in _TYPES:
        return {"type": _TYPES[annotation]}
    if annotation.__name__ not in definitions:
        definitions[annotation.__name__] = {}  # A step may hold steps.
        definitions[annotation.__name__] = _object(annotation, definitions)
    return {"$ref": f"#/$defs/{annotation.__name__}"}
