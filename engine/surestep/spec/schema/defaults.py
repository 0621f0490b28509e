"""Gives absent properties their schema `default`, where the value stays valid."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import walk
from surestep.spec.schema.shapes import Shape, Slot, root_slot
from surestep.values import MAX_DEPTH, Json, to_json

_FRAGILE = (
    "const",
    "contains",
    "dependentRequired",
    "dependentSchemas",
    "enum",
    "if",
    "maxProperties",
    "not",
    "patternProperties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "uniqueItems",
)
"""Keywords under which one more property, at any depth, may make a value invalid."""


class _Fill(NamedTuple):
    holder: dict[str, Json]
    key: str
    default: Json
    slot: Slot
    nesting: int
    """How many other defaults this one lies within."""


def fill_defaults(value: Json, schema: Schema) -> None:
    """Changes a valid value in place."""
    if not schema.derived(_has_defaults):
        return
    fills = list(_fill(value, root_slot(schema), (), 0))
    if not fills or schema.is_valid(value):
        return
    groups: dict[tuple[int, Slot, str], list[_Fill]] = {}
    for fill in sorted(fills, key=lambda each: each.nesting):
        del fill.holder[fill.key]
        groups.setdefault((fill.nesting, fill.slot, fill.key), []).append(fill)
    # By property and not by occurrence, so that a long list is not validated once for each item.
    for group in groups.values():
        for fill in group:
            fill.holder[fill.key] = fill.default
        if not schema.is_valid(value):
            for fill in group:
                del fill.holder[fill.key]


def guaranteed_defaults(schema: Schema) -> Mapping[int, frozenset[str]]:
    """By id() of an object node of `schema.document`, the optional keys that are sure to be filled."""
    return schema.derived(_guarantees)


def _has_defaults(schema: Schema) -> bool:
    return any("default" in node for node in walk(schema.document))


def usable_default(slot: Slot) -> list[Json]:
    return [default for default in slot.common.stated("default")[:1] if slot.accepts(default)]


def _fill(value: Json, slot: Slot, within: tuple[Slot, ...], depth: int) -> Iterator[_Fill]:
    if not isinstance(value, dict | list) or not slot.nodes or depth >= MAX_DEPTH - 1:
        return
    shape = next(iter(slot.matching(value)), slot.common)
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _fill(item, shape.item(index), within, depth + 1)
        return
    for key, member in value.items():
        if isinstance(member, dict | list):
            yield from _fill(member, shape.member(key), within, depth + 1)
    for key, inner in shape.properties.items():
        if key not in value and inner not in within and (usable := usable_default(inner)):
            default = value[key] = to_json(usable[0])
            yield _Fill(value, key, default, inner, len(within))
            yield from _fill(default, inner, (*within, inner), depth + 1)


def _guarantees(schema: Schema) -> dict[int, frozenset[str]]:
    sure: dict[int, frozenset[str]] = {}
    pending = [(root_slot(schema), True)] if _has_defaults(schema) else []
    seen = set(pending)
    for slot, safe_above in pending:  # Grows as slots lead to others.
        for kind in ("object", "array"):
            shapes = slot.shapes_of(kind)
            decided = len(shapes) == 1 or (kind == "object" and slot.tag is not None)
            for shape in shapes:
                safe = safe_above and decided and not _is_fragile(shape)
                inner = _inner_slots(shape, kind)
                for node in shape.nodes if kind == "object" else ():
                    keys = frozenset(
                        key
                        for key in node.get("properties", ())
                        if safe and key not in shape.required and usable_default(inner[key])
                    )
                    sure[id(node)] = keys & sure.get(id(node), keys)
                for each in inner.values():
                    if (visit := (each, safe and not default_holds_itself(each))) not in seen:
                        seen.add(visit)
                        pending.append(visit)
    return {node: keys for node, keys in sure.items() if keys}


def _is_fragile(shape: Shape) -> bool:
    return shape.has_unopened_union or any(shape.stated(keyword) for keyword in _FRAGILE)


def _inner_slots(shape: Shape, kind: str) -> dict[str | int, Slot]:
    if kind == "array":
        return {index: shape.item(index) for index in range(shape.positions + 1)}
    inner: dict[str | int, Slot] = dict(
        enumerate([shape.other_members, *(slot for _, slot in shape.patterns)])
    )
    inner.update(shape.properties.items())
    return inner


def default_holds_itself(slot: Slot) -> bool:
    """Whether filling in this default comes to the same default again, and so has to stop short."""
    return any(
        fill.slot is slot for default in usable_default(slot) for fill in _fill(to_json(default), slot, (), 0)
    )
