"""Which arguments become the query of a request that has neither `query` nor `body`."""

from collections.abc import Iterator

from jinja2 import nodes

from surestep.spec.compiled import HttpSource
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import IN_PLACE, subschemas
from surestep.values import Json

_NAMING = ("properties", "patternProperties")
_FOR_THE_REST = ("additionalProperties", "unevaluatedProperties")
BODY_METHODS = ("POST", "PUT", "PATCH")


def has_implied_query(source: HttpSource) -> bool:
    return source.query is None and source.body is None and source.method not in BODY_METHODS


def placed_arguments(args: dict[str, Json], source: HttpSource) -> set[str]:
    """Those that the URL or a header reads."""
    trees = (template.ast for template in (source.url, *source.headers.values()))
    return {name for tree in trees if tree for name in _arguments_read(tree, args)}


def query_arguments(args: Json, schema: Schema | None, source: HttpSource) -> dict[str, Json]:
    """Those that `schema` describes and no template has placed. A model can't add a parameter of its own."""
    if schema is None or not isinstance(args, dict):
        return {}
    placed = placed_arguments(args, source)
    parts = list(_parts(schema.document, schema))
    names_none = not any(keyword in part for part in parts for keyword in _NAMING)
    return {
        name: value
        for name, value in args.items()
        if name not in placed and (names_none or any(_describes(part, name) for part in parts))
    }


def _arguments_read(node: nodes.Node, args: dict[str, Json]) -> Iterator[str]:
    match node:
        case nodes.Getattr(node=nodes.Name(name="args"), attr=name):
            yield name
        case nodes.Getitem(node=nodes.Name(name="args"), arg=nodes.Const(value=str(key))):
            yield key
        case nodes.Name(name="args"):
            yield from args
        case _:
            for child in node.iter_child_nodes():
                yield from _arguments_read(child, args)


def _parts(node: Json, schema: Schema) -> Iterator[dict[str, Json]]:
    """The schemas that describe the same value as `node`. A `Schema` has no circle of these."""
    if isinstance(node, dict):
        yield node
        if "$ref" in node:
            yield from _parts(schema.resolve(node["$ref"]), schema)
        for (keyword, *_), child in subschemas(node):
            if keyword in IN_PLACE and keyword != "not":
                yield from _parts(child, schema)


def _describes(part: dict[str, Json], name: str) -> bool:
    dependents = part.get("dependentRequired", {})
    return (
        any(name in names for names in (part.get("properties", ()), part.get("required", ()), dependents))
        or any(name in names for names in dependents.values())
        or any(Schema({"pattern": pattern}).is_valid(name) for pattern in part.get("patternProperties", ()))
        or any(part.get(keyword, False) is not False for keyword in _FOR_THE_REST)
    )
