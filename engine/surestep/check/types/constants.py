"""The types of `vars` and `data`. A var has its default's type, widened, and data that of its content."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from surestep.check.types.atoms import (
    BOOLEAN,
    COUNT,
    FAULTY,
    NULL,
    NUMBER,
    TEXT,
    UNLISTED,
    Array,
    Object,
    Text,
    Type,
    counts,
    numbers,
    scalar,
    words,
    written,
)
from surestep.check.types.lattice import union
from surestep.check.types.schemas import type_of_schema
from surestep.expr import Scope
from surestep.spec.constants import Constants
from surestep.values import Json

MOST_LISTED = 1000
"""With more values than this a column is any text, and with more keys an object may have any."""

_MOST_FORMS = 8
_VAR_TEXT = Type([Text(COUNT, is_var=True)])


def types_of(constants: Scope) -> Mapping[str, Type]:
    return _types_of(constants) if isinstance(constants, Constants) else {}


@lru_cache(maxsize=64)
def _types_of(constants: Constants) -> Mapping[str, Type]:
    rest = None if constants.is_whole else FAULTY
    return {
        owner: Type([Object({name: _member(constants, owner, name) for name in values}, rest, owner, True)])
        for owner, values in constants.items()
    }


def _member(constants: Constants, owner: str, name: str) -> Type:
    value, path = constants[owner][name], f"{owner}.{name}"
    if (owner, name) in constants.faulty:
        return FAULTY
    if owner == "vars":
        return _covering([constants.defaults[name], value], path, is_wide=True)
    if name in constants.schemas:
        return type_of_schema(constants.schemas[name])
    return _covering([value], path, is_wide=False)


def _covering(values: Sequence[Json], path: str, is_wide: bool) -> Type:
    """One type for all the values at a path, such as the cells of a column."""
    if not values:
        return FAULTY  # No run reads an item of an empty list, and an override is checked anew.
    if is_wide and all(value is None for value in values):
        return union(NULL, FAULTY)
    if not is_wide and len(values) == 1 and not isinstance(values[0], dict | list):
        return written(values[0])
    return union(*_by_kind(values, path, is_wide))


def _by_kind(values: Sequence[Json], path: str, is_wide: bool) -> Iterator[Type]:
    if any(value is None for value in values):
        yield NULL
    if truths := {value for value in values if type(value) is bool}:
        yield BOOLEAN if is_wide else Type(map(scalar, sorted(truths)), BOOLEAN)
    if amounts := [value for value in values if type(value) in (int, float)]:
        whole = all(type(value) is int for value in amounts)
        yield (
            numbers(whole=whole)
            if is_wide
            else Type(numbers(min(amounts), max(amounts), whole=whole), NUMBER)
        )
    if texts := dict.fromkeys(value for value in values if type(value) is str):
        yield _VAR_TEXT if is_wide else words(texts) if len(texts) <= MOST_LISTED else TEXT
    if lists := [value for value in values if type(value) is list]:
        length = COUNT if is_wide else Type(counts(min(map(len, lists)), max(map(len, lists))), COUNT)
        yield Type([Array(_covering([item for one in lists for item in one], f"{path}[]", is_wide), length)])
    if objects := [value for value in values if type(value) is dict]:
        # Objects with other keys stay apart, so that a test of their tag tells which keys there are.
        forms: dict[frozenset[str], list[dict[str, Json]]] = {}
        for each in objects:
            forms.setdefault(frozenset(each), []).append(each)
        groups = forms.values() if len(forms) <= _MOST_FORMS else [objects]
        yield Type(_object(group, f"{path}/{number}", is_wide) for number, group in enumerate(groups))


def _object(objects: Sequence[dict[str, Json]], path: str, is_wide: bool) -> Object:
    columns: dict[str, list[Json]] = {}
    for each in objects:
        for key, value in each.items():
            columns.setdefault(key, []).append(value)
    if not columns or len(columns) > MOST_LISTED:
        held = _covering([value for column in columns.values() for value in column], f"{path}.*", is_wide)
        return Object({}, union(held, UNLISTED), path)
    fields = {key: _covering(column, f"{path}.{key}", is_wide) for key, column in columns.items()}
    for key, column in columns.items():
        if len(column) < len(objects):
            fields[key] = union(fields[key], UNLISTED)
    return Object(fields, None, path, closed=True)
