"""Filters on lists and objects."""

from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import reduce
from itertools import groupby as runs_of
from itertools import pairwise

from surestep.expr.data import NUMBERS, Absent, kind_of, member, printed, require_ordered
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, TESTS, Builtin, register, require_choice
from surestep.expr.limits import Budget, require_text_size, weight
from surestep.expr.operators import DECIMALS, plain, to_decimal
from surestep.values import Json, identity

GROUP_KEYS = ("grouper", "list")

_EMPTY = "there are no items"
_NO_DEFAULT: Json = Absent()


def _read(budget: Budget, items: list[Json], attribute: str | int | None) -> list[Json]:
    """Each item's value at a path such as `lines.0.price`, or an Absent."""
    if attribute is None:
        return items
    path = str(attribute).split(".")
    budget.spend(len(items) * len(path))
    for key in path:
        items = [item[key] if type(item) is dict and key in item else _indexed(item, key) for item in items]
    return items


def _indexed(item: Json, key: str) -> Json:
    return member(item, int(key) if key.removeprefix("-").isdecimal() and len(key) < 20 else key)


def pluck(
    budget: Budget, items: list[Json], attribute: str | int | None, fallback: Json = _NO_DEFAULT
) -> list[Json]:
    found = _read(budget, items, attribute)
    if fallback is not _NO_DEFAULT:
        return [default(budget, each, fallback) for each in found]
    for index, each in enumerate(found):
        if type(each) is Absent:
            raise _missing(attribute, index)
    return found


def _missing(attribute: str | int | None, index: int) -> Fault:
    advice = f"Leave such items out first, with `selectattr({attribute!r}, 'defined')`."
    return Fault(f"`{attribute}` is absent from item {index} of the list. {advice}")


def _folded(budget: Budget, keys: list[Json], case_sensitive: bool) -> list[Json]:
    budget.spend(5 * len(keys) + weight(keys))
    return keys if case_sensitive else [key.lower() if isinstance(key, str) else key for key in keys]


def _ordered(budget: Budget, keys: list[Json], case_sensitive: bool) -> list[Json]:
    for left, right in pairwise(keys):
        require_ordered(left, right)
    return _folded(budget, keys, case_sensitive)


def _sorted_by(items: list[Json], keys: list[Json], reverse: bool = False) -> list[Json]:
    return [items[index] for index in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]


@register(FILTERS, "default", "d", takes_absent=True, is_cheap=True)
def default(budget: Budget, value: Json, default_value: Json = "", boolean: bool = False) -> Json:
    if value is None or type(value) is Absent or (boolean and not value):
        return budget.made(default_value)
    return value


@register(FILTERS, "length", "count", is_cheap=True)
def length(value: str | list[Json] | dict[str, Json]) -> int:
    return len(value)


@register(FILTERS, is_cheap=True)
def first(value: str | list[Json]) -> Json:
    return value[0] if value else Absent(_EMPTY)


@register(FILTERS, is_cheap=True)
def last(value: str | list[Json]) -> Json:
    return first(value[-1:])


@register(FILTERS, "list")
def to_list(value: str | list[Json] | dict[str, Json]) -> list[Json]:
    return list(value)


@register(FILTERS)
def reverse(value: str | list[Json]) -> str | list[Json]:
    return value[::-1]


@register(FILTERS)
def join(budget: Budget, value: list[Json], d: str = "", attribute: str | int | None = None) -> str:
    pieces = [
        item if type(item) is str else printed(item, budget) for item in pluck(budget, value, attribute)
    ]
    require_text_size(sum(map(len, pieces)) + len(d) * (len(pieces) - 1))
    return d.join(pieces)


@register(FILTERS, "sum")
def total(budget: Budget, value: list[Json], attribute: str | int | None = None, start: float = 0) -> float:
    numbers = [start, *pluck(budget, value, attribute)]
    kinds = set(map(type, numbers))
    if not kinds.issubset(NUMBERS):
        stray = next(number for number in numbers if type(number) not in NUMBERS)
        raise Fault(f"`sum` adds numbers, but the list has {kind_of(stray)}.")
    if float not in kinds:
        return plain(sum(numbers))
    budget.spend(5 * len(numbers))
    return plain(reduce(DECIMALS.add, map(to_decimal, numbers), Decimal(0)))


def _register_extreme(name: str, choose: Callable[..., int]) -> None:
    @register(FILTERS, name)
    def extreme(
        budget: Budget, value: list[Json], case_sensitive: bool = False, attribute: str | int | None = None
    ) -> Json:
        keys = _ordered(budget, pluck(budget, value, attribute), case_sensitive)
        return value[choose(range(len(value)), key=keys.__getitem__)] if value else Absent(_EMPTY)


_register_extreme("min", min)
_register_extreme("max", max)


@register(FILTERS, "all")
def every(budget: Budget, value: list[Json], attribute: str | int | None = None) -> bool:
    return all(_read(budget, value, attribute))


@register(FILTERS, "any")
def some(budget: Budget, value: list[Json], attribute: str | int | None = None) -> bool:
    return any(_read(budget, value, attribute))


@register(FILTERS)
def sort(
    budget: Budget,
    value: list[Json],
    reverse: bool = False,
    case_sensitive: bool = False,
    attribute: str | int | None = None,
) -> list[Json]:
    paths = [path.strip() for path in attribute.split(",")] if isinstance(attribute, str) else [attribute]
    for path in reversed(paths):
        budget.spend(10)
        value = _sorted_by(value, _ordered(budget, pluck(budget, value, path), case_sensitive), reverse)
    return value


@register(FILTERS)
def unique(
    budget: Budget, value: list[Json], case_sensitive: bool = False, attribute: str | int | None = None
) -> list[Json]:
    seen: dict[Hashable, Json] = {}
    for key, item in zip(
        _folded(budget, pluck(budget, value, attribute), case_sensitive), value, strict=True
    ):
        seen.setdefault(identity(key), item)
    return list(seen.values())


@register(FILTERS)
def groupby(
    budget: Budget,
    value: list[Json],
    attribute: str | int,
    default: Json = _NO_DEFAULT,
    case_sensitive: bool = False,
) -> list[Json]:
    labels = pluck(budget, value, attribute, default)
    # Booleans have no order elsewhere, but they make natural groups.
    keys = (
        labels if all(type(label) is bool for label in labels) else _ordered(budget, labels, case_sensitive)
    )
    order = _sorted_by(list(range(len(value))), keys)
    groups = (list(run) for _, run in runs_of(order, keys.__getitem__))
    pairs = ((labels[group[0]], [value[index] for index in group]) for group in groups)
    return budget.made([dict(zip(GROUP_KEYS, pair, strict=True)) for pair in pairs])


@register(FILTERS)
def batch(budget: Budget, value: list[Json], linecount: int, fill_with: Json = None) -> list[Json]:
    if linecount < 1:
        raise Fault("`batch` needs a size of 1 or more.")
    batches = [value[start : start + linecount] for start in range(0, len(value), linecount)]
    if batches and fill_with is not None:
        gap = linecount - len(batches[-1])
        budget.spend(gap * weight(fill_with))
        batches[-1] += [fill_with] * gap
    return budget.made(batches)


@register(FILTERS)
def flatten(value: list[Json]) -> list[Json]:
    return [item for part in value for item in (part if isinstance(part, list) else [part])]


@register(FILTERS)
def keys(value: dict[str, Json]) -> list[str]:
    return list(value)


@register(FILTERS)
def values(value: dict[str, Json]) -> list[Json]:
    return list(value.values())


@register(FILTERS)
def items(budget: Budget, value: dict[str, Json]) -> list[Json]:
    return budget.made([[key, item] for key, item in value.items()])


@register(FILTERS)
def dictsort(
    budget: Budget,
    value: dict[str, Json],
    case_sensitive: bool = False,
    by: str = "key",
    reverse: bool = False,
) -> list[Json]:
    require_choice("by", by, ("key", "value"))
    return sort(budget, items(budget, value), reverse, case_sensitive, attribute=0 if by == "key" else 1)


@register(FILTERS, "map", applies=("filter", 0))
def map_items(budget: Budget, value: list[Json], /, *arguments: Json, **keywords: Json) -> list[Json]:
    if not arguments:
        attribute = keywords["attribute"]
        if type(attribute) not in (str, int):
            raise Fault(f"`map` needs text or a whole number for `attribute`, not {kind_of(attribute)}.")
        return pluck(budget, value, attribute, keywords.get("default", _NO_DEFAULT))
    name, *rest = arguments
    results = [FILTERS[name].call(budget, [item, *rest], keywords) for item in value]
    for index, result in enumerate(results):
        if type(result) is Absent:
            raise Fault(f"`{name}` gives nothing for item {index} of the list: {result.reason}.")
    return results


def _chosen(
    budget: Budget,
    value: list[Json],
    attribute: str | int | None,
    arguments: tuple[Json, ...],
    keywords: dict[str, Json],
    wanted: bool,
) -> list[Json]:
    test: Builtin | None = TESTS[arguments[0]] if arguments else None
    chosen = []
    for index, subject in enumerate(_read(budget, value, attribute)):
        if test and type(subject) is Absent and not test.takes_absent:
            raise _missing(attribute, index)
        if bool(test.call(budget, [subject, *arguments[1:]], keywords) if test else subject) is wanted:
            chosen.append(value[index])
    return chosen


def _register_choosers(name: str, wanted: bool) -> None:
    @register(FILTERS, name, applies=("test", 0))
    def by_item(budget: Budget, value: list[Json], /, *arguments: Json, **keywords: Json) -> list[Json]:
        return _chosen(budget, value, None, arguments, keywords, wanted)

    @register(FILTERS, f"{name}attr", applies=("test", 1))
    def by_attribute(
        budget: Budget, value: list[Json], attribute: str | int, /, *arguments: Json, **keywords: Json
    ) -> list[Json]:
        return _chosen(budget, value, attribute, arguments, keywords, wanted)


_register_choosers("select", wanted=True)
_register_choosers("reject", wanted=False)
