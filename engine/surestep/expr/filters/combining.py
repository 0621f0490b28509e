"""Filters that make one list or object out of several values."""

from collections import Counter
from collections.abc import Hashable, Iterable

from surestep.expr.data import excerpt, kind_of, printed
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register, require_choice
from surestep.expr.filters.lists import GROUP_KEYS, pluck
from surestep.expr.limits import Budget, weight
from surestep.values import Json, identity

LIST_MERGES = ("replace", "keep", "append", "prepend", "append_rp", "prepend_rp")


def _identities(budget: Budget, items: list[Json]) -> list[Hashable]:
    budget.spend(2 * len(items) + weight(items))
    return list(map(identity, items))


def _distinct(budget: Budget, items: Iterable[Json]) -> dict[Hashable, Json]:
    items = list(items)
    found: dict[Hashable, Json] = {}
    for key, item in zip(_identities(budget, items), items, strict=True):
        found.setdefault(key, item)
    return found


@register(FILTERS)
def difference(budget: Budget, value: list[Json], other: list[Json] | dict[str, Json]) -> list[Json]:
    unwanted = _distinct(budget, other)
    return [item for key, item in _distinct(budget, value).items() if key not in unwanted]


@register(FILTERS)
def intersect(budget: Budget, value: list[Json], other: list[Json] | dict[str, Json]) -> list[Json]:
    wanted = _distinct(budget, other)
    return [item for key, item in _distinct(budget, value).items() if key in wanted]


@register(FILTERS)
def tally(budget: Budget, value: list[Json], attribute: str | int | None = None) -> dict[str, int]:
    items = pluck(budget, value, attribute)
    firsts, counts = _distinct(budget, items), {}
    for key, count in Counter(_identities(budget, items)).most_common():
        name = printed(firsts[key], budget)
        if name in counts:
            raise Fault(
                f"`tally` would give two different values the key {excerpt(name)}. "
                "To count them together, use `map('string')` first."
            )
        counts[name] = count
    return counts


@register(FILTERS, "zip")
def zip_lists(budget: Budget, value: list[Json], other: list[Json], *others: Json) -> list[Json]:
    for each in others:
        if not isinstance(each, list):
            raise Fault(f"`zip` needs lists, not {kind_of(each)}.")
    lists = (value, other, *others)
    budget.spend(len(lists) * min(map(len, lists)))
    return budget.made([list(row) for row in zip(*lists, strict=False)])


@register(FILTERS)
def from_items(
    budget: Budget, value: list[Json], key_name: str = "key", value_name: str = "value"
) -> dict[str, Json]:
    budget.spend(3 * len(value))
    found = {}
    for index, item in enumerate(value):
        if isinstance(item, dict):
            is_named = key_name in item and value_name in item
            names = GROUP_KEYS if not is_named and tuple(item) == GROUP_KEYS else (key_name, value_name)
            if lacking := [name for name in names if name not in item]:
                raise Fault(f"`{lacking[0]}` is absent from item {index} of the list.")
            item = [item[name] for name in names]
        if not isinstance(item, list) or len(item) != 2:
            shown = f"a list of {len(item)}" if isinstance(item, list) else kind_of(item)
            raise Fault(f"`from_items` needs `[key, value]` pairs, but item {index} is {shown}.")
        if not isinstance(item[0], str):
            raise Fault(f"An object's key must be text, but that of item {index} is {kind_of(item[0])}.")
        found[item[0]] = item[1]
    return budget.made(found)


@register(FILTERS)
def combine(
    budget: Budget,
    value: dict[str, Json] | list[Json],
    *others: Json,
    recursive: bool = False,
    list_merge: str = "replace",
) -> dict[str, Json]:
    require_choice("list_merge", list_merge, LIST_MERGES)

    def overlay(old: dict[str, Json], new: dict[str, Json]) -> dict[str, Json]:
        for key, held in new.items():
            before = old.get(key)
            if recursive and isinstance(before, dict) and isinstance(held, dict):
                budget.spend(len(before))
                held = overlay(dict(before), held)
            elif isinstance(before, list) and isinstance(held, list):
                held = _merged_lists(budget, before, held, list_merge)
            old[key] = held
        return old

    combined: dict[str, Json] = {}
    for given in (value, *others):
        for each in given if isinstance(given, list) else [given]:
            if not isinstance(each, dict):
                raise Fault(f"`combine` needs objects, not {kind_of(each)}.")
            overlay(combined, budget.made(each))
    return combined


def _merged_lists(budget: Budget, old: list[Json], new: list[Json], how: str) -> list[Json]:
    if how in ("replace", "keep"):
        return old if how == "keep" else new
    budget.spend(len(old))
    if how.endswith("_rp"):
        present = _distinct(budget, new)
        old = [item for key, item in zip(_identities(budget, old), old, strict=True) if key not in present]
    return old + new if how.startswith("append") else new + old
