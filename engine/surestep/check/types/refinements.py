"""Narrowings that are built from those of `narrowing`: through a field, an item, a filter or a comparison."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from surestep.check.types.atoms import Absent, Array, Gap, Type, Unknown, Word, bounds, constant, written
from surestep.check.types.lattice import union
from surestep.check.types.members import element
from surestep.check.types.narrowing import (
    Keep,
    by_field,
    by_length,
    by_order,
    by_position,
    by_truth,
    by_value,
    overlap,
)
from surestep.check.types.text_filters import apply_filter
from surestep.values import Json

_NEGATED = {"lt": "gteq", "lteq": "gt", "gteq": "lt", "gt": "lteq"}


def sure_members(arrays: Sequence[Array]) -> list[Json]:
    if len(arrays) != 1:
        return []
    leading = arrays[0].prefix[: int(bounds(arrays[0].length)[0])]
    return [one[0] for member in leading if (one := constant(member))]


def filled(found: Type) -> Type:
    return by_truth(found, True)


def by_text_filter(name: str, keep: Keep, found: Type) -> Type:
    kept = found.narrowed(
        atom for atom in found if not isinstance(atom, Word) or keep(Type([apply_filter(name, atom)]))
    )
    return kept if keep(written("")) else filled(kept)


@lru_cache(maxsize=4096)
def along(keys: tuple[str, ...], keep: Keep) -> Keep:
    """The same function for the same test, so that `by_field` can remember what it gave."""
    return partial(_by_field, keys[0], along(keys[1:], keep)) if keys else keep


def _by_field(key: str, keep: Keep, found: Type) -> Type:
    return by_field(found, key, keep)


@lru_cache(maxsize=4096)
def one_side(narrow: Callable[[Type, bool], Type], holds: bool) -> Keep:
    return lambda found: narrow(found, holds)


@lru_cache(maxsize=4096)
def comparing(operator: str, other: Type) -> Callable[[Type, bool], Type]:
    return partial(_by_comparison, operator, other)


@lru_cache(maxsize=4096)
def compared(root: Type, keys: tuple[str, ...], operator: str, other: Type) -> tuple[Type, ...]:
    """`root` where the comparison of its part fails, and where it holds."""
    return tuple(along(keys, one_side(comparing(operator, other), holds))(root) for holds in (False, True))


def _by_comparison(operator: str, other: Type, found: Type, holds: bool) -> Type:
    if operator in _NEGATED:
        return by_order(found, operator if holds else _NEGATED[operator], other)
    if holds == (operator == "eq"):
        return overlap(found, other)
    if one := constant(other):
        return by_value(found, one[0], False)
    if [isinstance(atom, Array) and constant(atom.length) for atom in other] == [(0,)]:
        return union(found.without(Array), by_truth(found.only(Array), True))
    return found


def by_item(index: Type, keep: Keep, found: Type) -> Type:
    at = constant(index)
    if at is None or not isinstance(at[0], int):
        return found
    item = keep(element(found, index))
    found = by_position(found, at[0], keep)
    if item.has(Absent) and item.without(Absent):
        return found
    needed = written(max(at[0] + 1, -at[0]))
    if not item.has(Absent):
        return by_length(found, lambda length: by_order(length, "gteq", needed))
    shorter = by_length(found.only(Array), lambda length: by_order(length, "lt", needed))
    return union(found.without(Array), shorter)


def by_default(keeps_fallback: bool, covers_false: bool, keep: Keep, found: Type) -> Type:
    replaced = by_truth(found, False) if covers_false else found.only(Gap, Unknown)
    return found.narrowed(union(keep(found.without(Gap)), replaced if keeps_fallback else Type()))
