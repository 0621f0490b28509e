"""Which arguments become the query of a request that has neither `query` nor `body`."""

from surestep.expr.names import keys_read
from surestep.spec.compiled import HttpSource
from surestep.spec.schema import Schema
from surestep.spec.schema.patterns import matches
from surestep.spec.schema.shapes import Shape, root_slot
from surestep.values import Json

BODY_METHODS = ("POST", "PUT", "PATCH")


def has_implied_query(source: HttpSource) -> bool:
    return source.query is None and source.body is None and source.method not in BODY_METHODS


def placed_arguments(args: dict[str, Json], source: HttpSource) -> set[str]:
    """Those that the URL or a header reads."""
    keys = keys_read(*(template.ast for template in (source.url, *source.headers.values()))).get("args", [])
    return set(args if keys is None else keys)


def query_arguments(args: Json, schema: Schema | None, source: HttpSource) -> dict[str, Json]:
    """Those that `schema` describes and no template has placed. A model can't add a parameter of its own."""
    if schema is None or not isinstance(args, dict):
        return {}
    placed = placed_arguments(args, source)
    shape = root_slot(schema).possible
    return {name: value for name, value in args.items() if name not in placed and _describes(shape, name)}


def _describes(shape: Shape, name: str) -> bool:
    others = shape.stated("additionalProperties") + shape.stated("unevaluatedProperties")
    return (
        not (shape.stated("properties") or shape.stated("patternProperties"))
        or name in (*shape.keys, *shape.dependent_keys)
        or any(matches(pattern, name) for pattern, _ in shape.patterns)
        or any(node is not False for node in others)
    )
