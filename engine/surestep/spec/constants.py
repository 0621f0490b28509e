"""A workflow's `vars` and `data`: values that are fixed when it is compiled."""

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import type_of
from surestep.values import Json, dump_json, shorten

_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a mapping",
    "null": "null",
}


class Constants(dict[str, dict[str, Json]]):
    """A scope with `vars` and `data`, each only if the workflow has any. It is hashed by identity."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self) -> None:
        super().__init__()
        self.defaults: dict[str, Json] = {}
        """Of the vars, before any profile or override."""
        self.schemas: dict[str, Schema] = {}
        """Of the data that has one."""
        self.faulty: set[tuple[str, str]] = set()
        """Such as ("data", "teams"): the names whose fault is already reported."""
        self.is_whole = True
        """False if a fault may have hidden some of the names."""


def misfit(value: Json, default: Json, name: str) -> str | None:
    """Why a value can't take the place of a var's default, if it can't."""
    return _misfit(value, [default], name) if default is not None else None


def _misfit(value: Json, examples: list[Json], name: str) -> str | None:
    """With no examples, as in an empty list, anything fits."""
    kind, kinds = type_of(value), dict.fromkeys(map(type_of, examples))
    if not examples or list(kinds) == ["null"]:
        return None
    if kind not in kinds and not (kind == "integer" and "number" in kinds):
        wanted = " or ".join(_KINDS[each] for each in kinds)
        advice = (
            " To allow fractions, write the default with a point."
            if kind == "number" and "integer" in kinds
            else ""
        )
        return f"`{name}` must be {wanted}, as its default is, not {shorten(dump_json(value))}.{advice}"
    alike = [each for each in examples if type_of(each) == kind]
    parts: list[tuple[Json, list[Json], str]] = []
    if kind == "array":
        items = [item for each in alike for item in each]
        parts = [(item, items, f"{name}[{index}]") for index, item in enumerate(value)]
    elif kind == "object":
        parts = [
            (held, [each[key] for each in alike if key in each], f"{name}.{key}")
            for key, held in value.items()
        ]
    return next(filter(None, (_misfit(*part) for part in parts)), None)
