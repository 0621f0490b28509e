"""Schemas as they are written: `undescribed-key`, and `plain-text` for a template in one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from surestep.check.infer.log import Log
from surestep.check.rules.plain_text import check_untemplated
from surestep.documents.nodes import Node
from surestep.spec.compiled import Program
from surestep.spec.schema import Schema
from surestep.spec.schema.keywords import IN_PLACE
from surestep.spec.schema.patterns import matches, strict
from surestep.spec.schema.references import MAX_SUBSCHEMAS, Place
from surestep.spelling import correction, did_you_mean

_TEXTS = ("title", "description", "enum", "const", "default", "examples", "pattern")
_ITEMS = ("items", "prefixItems", "additionalItems", "contains", "unevaluatedItems")
_OTHER_KEYS = ("additionalProperties", "patternProperties", "unevaluatedProperties")

Use = tuple[Place, bool]
"""A subschema, and whether it only tests a value, under `if` or `not`."""


def check_schemas(program: Program, log: Log) -> None:
    for schema, files in program.schema_files.items():
        for group in _groups(schema):
            described = [key for place, _ in group for key in place.keywords.get("properties", ())]
            for place, is_test in group:
                if node := _node_of(place, files):
                    _check_texts(place, node, log)
                    _check_required(place, node, is_test, group, described, log)


def _node_of(place: Place, files: Mapping[str, Node]) -> Node | None:
    """None for a part of a standard meta-schema, or of a large document."""
    root = files.get(place.file or "")
    return root and root.find(*place.path)


def _check_texts(place: Place, node: Node, log: Log) -> None:
    for keyword in filter(place.keywords.__contains__, _TEXTS):
        for part in node.find(keyword).walk():
            if isinstance(part.value, str):
                check_untemplated(part.value, part.position, "A schema", log)


def _check_required(
    place: Place, node: Node, is_test: bool, group: list[Use], described: list[str], log: Log
) -> None:
    required = place.keywords.get("required", [])
    known = set(described)
    for path, name in _required_names(place):
        position = node.find(*path).position
        is_shut_out = (
            path[0] == "required"
            and place.keywords.get("additionalProperties") is False
            and name not in place.keywords.get("properties", ())
            and "patternProperties" not in place.keywords
        )
        if not is_shut_out and (name in known or any(_matches(name, each) for each, _ in group)):
            continue
        others = sorted(known.difference(required, [name]))
        advice, fix = did_you_mean(name, others), correction(name, others)
        if is_shut_out and not is_test:
            message = (
                f"`{name}` is required, but `additionalProperties: false` forbids it, so no object passes."
            )
            log.report(
                position, "bad-schema", message + (advice or " Add it to the `properties` here."), fix=fix
            )
        elif advice or not (is_test or any(_describes_others(each) for each, _ in group)):
            message = f"`{name}` is required, but no property describes it."
            log.report(position, "undescribed-key", message + (advice or " Add it to `properties`."), fix=fix)


def _required_names(place: Place) -> Iterator[tuple[tuple[str | int, ...], str]]:
    yield from ((("required", at), name) for at, name in enumerate(place.keywords.get("required", ())))
    for keyword in ("dependentRequired", "dependencies"):
        table = place.keywords.get(keyword)
        for key, names in table.items() if isinstance(table, dict) else ():
            if isinstance(names, list):
                yield from (((keyword, key, at), str(name)) for at, name in enumerate(names))


def _matches(name: str, place: Place) -> bool:
    return any(matches(strict(pattern), name) for pattern in place.keywords.get("patternProperties", ()))


def _describes_others(place: Place) -> bool:
    others = (place.keywords.get(key) for key in ("additionalProperties", "unevaluatedProperties"))
    return any(isinstance(each, dict) and each for each in others)


def _groups(schema: Schema) -> Iterator[list[Use]]:
    """For each part of a value, all the subschemas that may judge it. Any of them may describe a key."""
    pending: list[list[Use]] = [[(schema.resources.root, False)]] if schema.resources else []
    seen: set[frozenset[Use]] = set()
    room = 4 * MAX_SUBSCHEMAS  # References can combine in more ways than there is time for.
    while pending and room > 0:
        group = _in_place(pending.pop())
        room -= len(group)
        if frozenset(group) not in seen:
            seen.add(frozenset(group))
            yield group
            pending += _parts(group)


def _in_place(uses: Iterable[Use]) -> list[Use]:
    found: dict[Use, None] = {}
    pending = list(uses)
    while pending:
        place, is_test = use = pending.pop()
        if use not in found:
            found[use] = None
            pending += ((target, is_test) for target in place.targets.values())
            for keys, child in place.parts.items():
                if keys[0] in IN_PLACE:
                    pending.append((child, is_test or keys[0] in ("if", "not")))
    return list(found)


def _parts(group: list[Use]) -> Iterable[list[Use]]:
    parts: dict[object, list[Use]] = defaultdict(list)
    for place, is_test in group:
        for keys, child in place.parts.items():
            if keys[0] == "properties":
                parts[keys].append((child, is_test))
            elif keys[0] in _ITEMS or keys[0] in _OTHER_KEYS:
                parts[_ITEMS if keys[0] in _ITEMS else _OTHER_KEYS].append((child, is_test))
    return parts.values()
