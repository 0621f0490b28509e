"""Filters that give numbers."""

import re
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Context, Decimal

from surestep.expr.data import excerpt
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, FUNCTIONS, register, require_choice
from surestep.expr.limits import MAX_RANGE
from surestep.expr.operators import plain, to_decimal

_NUMBER = re.compile(r"[-+]?(?:\d{1,1000}(?:\.\d{0,1000})?|\.\d{1,1000})(?:[eE][-+]?\d{1,3})?")
_ROUNDINGS = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}
_MAX_PRECISION = 100
_EXACT = Context(prec=2000, traps=[])


def rounded(number: float, places: int, method: str = "common") -> Decimal:
    if abs(places) > _MAX_PRECISION:
        raise Fault(f"A number is rounded to at most {_MAX_PRECISION} places.")
    result = to_decimal(number).quantize(Decimal(f"1e{-places}"), _ROUNDINGS[method], _EXACT)
    return result if result else result.copy_abs()


@register(FILTERS, "round")
def round_number(value: float, precision: int = 0, method: str = "common") -> float:
    require_choice("method", method, _ROUNDINGS)
    if type(value) is int and precision >= 0:
        return value
    result = rounded(value, precision, method)
    return plain(int(result) if precision <= 0 else result)


@register(FILTERS, "abs")
def absolute(value: float) -> float:
    return abs(value)


@register(FILTERS, "int")
def to_integer(value: float | str | bool, default: float | None = None, base: int = 10) -> float:
    if not isinstance(value, str):
        return int(to_decimal(value)) if type(value) is float else int(value)
    if base == 10:
        return plain(int(Decimal(value))) if _NUMBER.fullmatch(value.strip()) else _unreadable(value, default)
    if not 2 <= base <= 36:
        raise Fault("`base` must be from 2 to 36.")
    try:
        return plain(int(value, base))
    except ValueError:
        return _unreadable(value, default)


@register(FILTERS, "float")
def to_float(value: float | str | bool, default: float | None = None) -> float:
    if isinstance(value, str) and not _NUMBER.fullmatch(value.strip()):
        return _unreadable(value, default)
    return plain(Decimal(str(value + 0 if isinstance(value, bool) else value)))


def _unreadable(text: str, default: float | None) -> float:
    if default is None:
        raise Fault(f"Can't read {excerpt(text)} as a number.")
    return default


@register(FUNCTIONS, "range", has_subject=False)
def whole_numbers(start: int, stop: int | None = None, step: int = 1) -> list[int]:
    if step == 0:
        raise Fault("A range's step can't be 0.")
    numbers = range(start) if stop is None else range(start, stop, step)
    if numbers[MAX_RANGE:]:
        raise Fault(f"A range has at most {MAX_RANGE:,} numbers.")
    return list(numbers)
