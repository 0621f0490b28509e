"""Literals whose reading depends on their place in the schema: unquoted words, and numbers a float rounds."""

import json
import math
from collections.abc import Sequence
from decimal import Decimal

from surestep.spec.schema import Schema
from surestep.spec.schema.shapes import Slot
from surestep.values import Json


class JsonSyntaxError(ValueError):
    """`message` completes the words "the JSON ..."."""

    def __init__(self, message: str, *, final: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.final = final
        """Whether nothing after this point can be read."""


class Unquoted(str):
    """Text without quotes, which some enum of the schema lists."""


class Rounded(float):
    """The float nearest to a literal that has more digits."""

    neighbour: float
    """The float on the literal's other side."""


def to_number(literal: str) -> int | float:
    """A literal with a fraction or an exponent. A whole number keeps the digits that a float would lose."""
    number = float(literal)
    if repr(number) == literal:
        return number
    if math.isinf(number):
        raise JsonSyntaxError("has a number that is too large")
    if not number:
        if literal.lower().partition("e")[0].strip("+-0."):
            raise JsonSyntaxError("has a number that is too close to 0")
        return number
    exact, nearest = Decimal(literal), Decimal(repr(number))
    if exact == nearest:
        return number
    if exact == int(exact):
        return int(exact)
    rounded = Rounded(number)
    rounded.neighbour = math.nextafter(number, math.inf if exact > nearest else -math.inf)
    return rounded


def listed_words(schema: Schema) -> frozenset[str]:
    """The strings of every `enum` and `const`, in lower case."""
    words: set[str] = set()
    nodes = [schema.document]
    for node in nodes:  # Grows as it is walked.
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, dict):
            listed = node["enum"] if isinstance(node.get("enum"), list) else [node.get("const")]
            words.update(each.lower() for each in listed if isinstance(each, str))
            nodes += node.values()
    return frozenset(words)


def resolved(value: Json, slots: Sequence[Slot]) -> Json:
    """A copy as plain JSON, for a place that may be any of the slots. Raises JsonSyntaxError."""
    if isinstance(value, Unquoted):
        return _word(value, slots)
    if isinstance(value, Rounded):
        return _number(value, slots)
    if isinstance(value, dict):
        shapes = dict.fromkeys(shape for slot in slots for shape in slot.shapes_of("object"))
        return {key: resolved(each, [shape.member(key) for shape in shapes]) for key, each in value.items()}
    if isinstance(value, list):
        shapes = dict.fromkeys(shape for slot in slots for shape in slot.shapes_of("array"))
        return [resolved(each, [shape.item(index) for shape in shapes]) for index, each in enumerate(value)]
    return value


def _word(word: Unquoted, slots: Sequence[Slot]) -> str:
    choices = (each for slot in slots for shape in slot.shapes for each in shape.choices or ())
    is_listed = any(isinstance(each, str) and each.lower() == word.lower() for each in choices)
    may_be_null = word.lower() in ("none", "nil") and any(slot.nodes and slot.accepts(None) for slot in slots)
    if may_be_null or not is_listed:
        raise JsonSyntaxError(f"needs double quotes around {json.dumps(word)[1:-1]}")
    return str(word)


def _number(rounded: Rounded, slots: Sequence[Slot]) -> float:
    """Rounding must not be what makes it valid."""
    number = float(rounded)
    fitting = [slot for slot in slots if slot.accepts(number)]
    if fitting and not any("number" in slot.types and slot.accepts(rounded.neighbour) for slot in fitting):
        raise JsonSyntaxError(f"has a number that would fit only if it were rounded to {number!r}")
    return number
