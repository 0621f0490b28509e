"""What may follow `is`, or be named in `select` and its like."""

from collections.abc import Callable

from surestep.expr.data import NUMBERS, Absent, is_whole
from surestep.expr.filters.builtin import FILTERS, TESTS, register
from surestep.expr.limits import Budget
from surestep.expr.operators import ARITHMETIC, COMPARISONS
from surestep.values import Json

_KINDS: dict[str, Callable[[Json], bool]] = {
    "defined": lambda value: type(value) is not Absent,
    "undefined": lambda value: type(value) is Absent,
    "none": lambda value: value is None,
    "null": lambda value: value is None,
    "boolean": lambda value: type(value) is bool,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "number": lambda value: type(value) in NUMBERS,
    "integer": is_whole,
    "float": lambda value: type(value) is float,
    "string": lambda value: type(value) is str,
    "list": lambda value: type(value) is list,
    "mapping": lambda value: type(value) is dict,
    "sequence": lambda value: type(value) in (str, list, dict),
    "iterable": lambda value: type(value) in (str, list, dict),
}
_COMPARISON_NAMES = {
    "eq": ("eq", "equalto", "==", "sameas"),
    "ne": ("ne", "!="),
    "lt": ("lt", "lessthan", "<"),
    "lteq": ("le", "<="),
    "gt": ("gt", "greaterthan", ">"),
    "gteq": ("ge", ">="),
    "in": ("in",),
}


def _register_kind(name: str, holds: Callable[[Json], bool]) -> None:
    @register(TESTS, name, takes_absent=True, is_cheap=True)
    def test(value: Json) -> bool:
        return holds(value)


def _register_comparison(operator: str, names: tuple[str, ...]) -> None:
    @register(TESTS, *names, takes_absent=operator in ("eq", "ne"), is_cheap=True)
    def test(budget: Budget, value: Json, other: Json) -> bool:
        return bool(COMPARISONS[operator](value, other, budget))


for _name, _holds in _KINDS.items():
    _register_kind(_name, _holds)
for _operator, _names in _COMPARISON_NAMES.items():
    _register_comparison(_operator, _names)


@register(TESTS, is_cheap=True)
def contains(budget: Budget, value: str | list[Json] | dict[str, Json], item: Json) -> bool:
    return bool(COMPARISONS["in"](item, value, budget))


@register(TESTS)
def odd(value: int) -> bool:
    return value % 2 == 1


@register(TESTS)
def even(value: int) -> bool:
    return value % 2 == 0


@register(TESTS)
def divisibleby(budget: Budget, value: float, num: float) -> bool:
    return bool(ARITHMETIC["%"](value, num, budget) == 0)


@register(TESTS)
def lower(value: str) -> bool:
    return value.islower()


@register(TESTS)
def upper(value: str) -> bool:
    return value.isupper()


@register(TESTS)
@register(FILTERS)
def startswith(value: str, prefix: str) -> bool:
    return value.startswith(prefix)


@register(TESTS)
@register(FILTERS)
def endswith(value: str, suffix: str) -> bool:
    return value.endswith(suffix)
