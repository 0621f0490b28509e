"""Values to JSON or YAML text, and back."""

import io
import json

from surestep.documents.parsing import parse_yaml
from surestep.documents.syntax import ParseError
from surestep.documents.writing import dump_yaml
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register
from surestep.expr.filters.text import require_width
from surestep.expr.limits import Budget, require_text_size, weight
from surestep.position import TextFile
from surestep.text_files import normalize_newlines
from surestep.values import Json, NotJsonError, RepeatedKeyError, dump_json, to_json, unique_members

_YAML_COST = 10
"""How much more work YAML is than other text."""


@register(FILTERS)
def tojson(budget: Budget, value: Json, indent: int | None = None) -> str:
    budget.spend((20 + weight(value)) * (1 if indent is None else 3))
    if indent is None:
        return dump_json(value)
    require_width(indent)
    pieces, length = [], 0
    for piece in json.JSONEncoder(ensure_ascii=False, indent=indent).iterencode(value):
        pieces.append(piece)
        require_text_size(length := length + len(piece))
    return "".join(pieces)


@register(FILTERS)
def fromjson(budget: Budget, value: str) -> Json:
    budget.spend(len(value) // 3)
    try:
        read = json.loads(value.removeprefix("\ufeff"), object_pairs_hook=unique_members)
        return budget.made(_plain("fromjson", read))
    except RepeatedKeyError:
        raise _unreadable("fromjson", "An object has one key twice") from None
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        raise _unreadable("fromjson", f"{problem} at line {error.lineno}, column {error.colno}") from None
    except (RecursionError, ValueError):
        raise _unreadable("fromjson", "It is nested too deeply, or has too long a number") from None


@register(FILTERS)
def fromyaml(budget: Budget, value: str) -> Json:
    """Its faults quote nothing of the text, since part of a secret can't be redacted."""
    budget.spend(_YAML_COST * (100 + len(value)))
    text = normalize_newlines(value.removeprefix("\ufeff"))
    try:
        return _plain("fromyaml", budget.made(parse_yaml(text)))
    except ParseError as error:
        at = TextFile("", text).locate(error.offset)
        raise _unreadable("fromyaml", f"{error.cause} at line {at.line}, column {at.column}") from None


def _plain(name: str, value: object) -> Json:
    try:
        return to_json(value)
    except NotJsonError as error:
        raise _unreadable(name, f"A value in it {error.message}") from None


def _unreadable(name: str, why: str) -> Fault:
    return Fault(f"`{name}` can't read this text. {why}.")


class _BoundedText(io.StringIO):
    encoding = "utf-8"

    def write(self, text: str) -> int:
        require_text_size(self.tell() + len(text))
        return super().write(text)


@register(FILTERS)
def toyaml(budget: Budget, value: Json) -> str:
    budget.spend(3 * _YAML_COST * (20 + weight(value)))
    return dump_yaml(value, _BoundedText())
