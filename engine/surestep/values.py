"""JSON values: the only kind of data that moves through a run."""

import json
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

from surestep.problems import Problem

Json: TypeAlias = Any
"""None, bool, int, finite float, str, or a list or str-keyed dict of these."""

MAX_DEPTH = 100
MAX_INTEGER = 10**1000

_on_one_line = json.JSONEncoder(ensure_ascii=False).encode


class NotJsonError(ValueError):
    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.parts: list[str | int] = []

    @property
    def problem(self) -> Problem:
        return Problem(format_path(self.parts[:10]), self.message)


class RepeatedKeyError(ValueError):
    def __init__(self, key: str) -> None:
        super().__init__(f"has the key `{key[:100]}` twice in one object")


def format_path(parts: Iterable[str | int]) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts).removeprefix(".")


def dump_json(value: Json, *, indent: int | None = None) -> str:
    return _on_one_line(value) if indent is None else json.dumps(value, ensure_ascii=False, indent=indent)


def as_text(value: Json) -> str:
    """Text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else dump_json(value)


def texts_in(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from texts_in(member)
    elif value is not None:
        yield as_text(value)


def identity(value: Json) -> Hashable:
    """A stand-in that is equal for equal JSON values, and only for those: true is not 1."""
    if isinstance(value, list):
        return tuple(map(identity, value))
    if isinstance(value, dict):
        return frozenset((key, identity(item)) for key, item in value.items())
    if type(value) is bool:
        return (bool, value)
    return value  # type: ignore[no-any-return]


def same(left: Json, right: Json) -> bool:
    """Equality as JSON has it: 1 is 1.0, but is not true."""
    return bool(left == right) and identity(left) == identity(right)


def unique_members(pairs: list[tuple[str, Json]]) -> Json:
    """An `object_pairs_hook`. Without it, `json` drops all but the last value of a key."""
    members = dict(pairs)
    if len(members) < len(pairs):
        raise RepeatedKeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return members


def shorten(text: str, length: int = 60) -> str:
    """Makes a user's text fit into a one-line message."""
    line = " ".join(text[: length * 2].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def to_json(value: object, depth: int = 0) -> Json:
    """A deep copy as plain JSON. Pydantic models, dataclasses, dates, enums and tuples are converted."""
    if type(value) in (dict, list) and depth < MAX_DEPTH:
        return _copy_container(value, depth + 1)
    if type(value) is str:
        if not value.isascii():
            _require_unicode(value)
        return value
    if value is None or type(value) is bool:
        return value
    if type(value) is int:
        if abs(value) >= MAX_INTEGER:
            raise NotJsonError("must have at most 1,000 digits")
        return value
    if isinstance(value, (float, Decimal)):
        if not math.isfinite(value):
            raise NotJsonError("must be a finite number")
        return float(value)
    if depth >= MAX_DEPTH:
        raise NotJsonError(f"is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, dict | list | tuple):
        return _copy_container(value, depth + 1)
    # Slow to import, and only Python's own objects need it.
    from pydantic_core import PydanticSerializationError, to_jsonable_python

    try:
        return to_json(to_jsonable_python(value, by_alias=True, inf_nan_mode="constants"), depth + 1)
    except (PydanticSerializationError, UnicodeError):
        raise NotJsonError(f"is a {type(value).__name__}, which JSON cannot hold") from None


def _copy_container(container: Any, depth: int) -> Json:
    key: Any = None
    try:
        if isinstance(container, dict):
            copy = {}
            for key, member in container.items():
                if type(key) is not str or not key.isascii():
                    if not isinstance(key, str):
                        raise NotJsonError("is a key that is not text")
                    key = to_json(key)
                # Most members are plain, which is not worth a call.
                kind = type(member)
                if (
                    (kind is str and member.isascii())
                    or kind is bool
                    or ((kind is int or kind is float) and -1e300 < member < 1e300)
                ):
                    copy[key] = member
                else:
                    copy[key] = to_json(member, depth)
            return copy
        items = []
        for key, member in enumerate(container):  # noqa: B007 - the handler names the key
            items.append(member if type(member) is str and member.isascii() else to_json(member, depth))
        return items
    except NotJsonError as error:
        error.parts.insert(0, key if isinstance(key, int) else str(key).encode(errors="replace").decode())
        raise


def _require_unicode(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise NotJsonError("has half of a surrogate pair, which is not text") from None


def as_unicode(text: str) -> str:
    """Joins the halves of a surrogate pair that came in two chunks, and replaces a half that stands alone."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
