"""Arithmetic and comparison. Numbers are the decimals that they print as, so 0.1 + 0.2 is 0.3."""

import math
import operator
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from surestep.expr.data import NUMBERS, contains, equal, kind_of, require_ordered
from surestep.expr.errors import Fault
from surestep.expr.limits import Budget, require_text_size, weight
from surestep.values import MAX_INTEGER, Json

Operator = Callable[[Json, Json, Budget], Json]

DECIMALS = Context(prec=50, Emax=999_999, Emin=-999_999, traps=[])
"""Our own, so that no setting of the embedding program changes a result."""

_TOO_LARGE = "The result is too large for a number."
_BY_ZERO = "This divides by zero."
_MISMATCH_HINTS = {
    "+": " To join values as text, use `~`.",
    "%": " To fill in text, use the `format` filter.",
}


def to_decimal(number: float) -> Decimal:
    return Decimal(repr(number))


def plain(number: float | Decimal | Fraction) -> float:
    """A result as JSON holds it."""
    if isinstance(number, int):
        if abs(number) >= MAX_INTEGER:
            raise Fault(_TOO_LARGE)
        return number
    try:
        result = float(number)
    except OverflowError:
        result = math.inf
    if math.isnan(result):
        raise Fault("The result is not a real number.")
    if math.isinf(result):
        raise Fault(_TOO_LARGE)
    return result + 0.0  # Turns -0.0 into 0.0.


def _require_numbers(symbol: str, left: Json, right: Json) -> None:
    if type(left) not in NUMBERS or type(right) not in NUMBERS:
        hint = _MISMATCH_HINTS.get(symbol, "") if str in (type(left), type(right)) else ""
        raise Fault(f"`{symbol}` does not work on {kind_of(left)} and {kind_of(right)}.{hint}")


def _is_rounded(number: float) -> bool:
    return type(number) is float and float(f"{number:.15g}") != number


def _calculate(
    binary: Callable[[Any, Any], float],
    decimal: Callable[[Decimal, Decimal], Decimal],
    left: Json,
    right: Json,
) -> float:
    # Nobody wrote 0.3333333333333333: it stands for a third, and in binary three of them make 1.
    if type(left) is type(right) is int or _is_rounded(left) or _is_rounded(right):
        try:
            return plain(binary(left, right))
        except OverflowError:
            raise Fault(_TOO_LARGE) from None
    return plain(decimal(to_decimal(left), to_decimal(right)))


def _add(left: Json, right: Json, budget: Budget) -> Json:
    if type(left) is type(right) and isinstance(left, str | list):
        return budget.made(left + right)
    _require_numbers("+", left, right)
    return _calculate(operator.add, DECIMALS.add, left, right)


def _subtract(left: Json, right: Json, budget: Budget) -> Json:
    _require_numbers("-", left, right)
    return _calculate(operator.sub, DECIMALS.subtract, left, right)


def _multiply(left: Json, right: Json, budget: Budget) -> Json:
    for sequence, times in ((left, right), (right, left)):
        if isinstance(sequence, str | list) and type(times) in NUMBERS and times == int(times):
            count = max(int(times), 0) if sequence else 0
            if isinstance(sequence, str):
                require_text_size(len(sequence) * count)
                return budget.made(sequence * count)
            budget.spend((weight(sequence) - weight([])) * max(count, 1))
            return sequence * count
    _require_numbers("*", left, right)
    return _calculate(operator.mul, DECIMALS.multiply, left, right)


def _require_divisor(symbol: str, left: Json, right: Json) -> None:
    _require_numbers(symbol, left, right)
    if right == 0:
        raise Fault(_BY_ZERO)


def _divide(left: Json, right: Json, budget: Budget) -> Json:
    _require_divisor("/", left, right)
    return _calculate(operator.truediv, DECIMALS.divide, left, right)


def _flooring(symbol: str, function: Callable[[Any, Any], Any]) -> Operator:
    def apply(left: Json, right: Json, budget: Budget) -> Json:
        _require_divisor(symbol, left, right)
        if type(left) is type(right) is int:
            return function(left, right)
        budget.spend(20)
        return plain(function(Fraction(to_decimal(left)), Fraction(to_decimal(right))))

    return apply


def _power(base: Json, exponent: Json, budget: Budget) -> Json:
    _require_numbers("**", base, exponent)
    if base == 0 and exponent < 0:
        raise Fault(_BY_ZERO)
    if type(base) is type(exponent) is int and exponent >= 0:
        if (abs(base).bit_length() - 1) * exponent > MAX_INTEGER.bit_length():
            raise Fault(_TOO_LARGE)
        budget.spend(20)
        return plain(base**exponent)
    if exponent == 0:
        return 1.0
    budget.spend(500)
    return plain(DECIMALS.power(DECIMALS.plus(to_decimal(base)), to_decimal(exponent)))


def _ordering(compare: Callable[[Any, Any], bool]) -> Operator:
    def apply(left: Json, right: Json, budget: Budget) -> bool:
        require_ordered(left, right)
        if type(left) is str:
            budget.spend(len(left) // 1000)
        return compare(left, right)

    return apply


ARITHMETIC: dict[str, Operator] = {
    "+": _add,
    "-": _subtract,
    "*": _multiply,
    "/": _divide,
    "//": _flooring("//", operator.floordiv),
    "%": _flooring("%", operator.mod),
    "**": _power,
}

COMPARISONS: dict[str, Operator] = {
    "eq": equal,
    "ne": lambda left, right, budget: not equal(left, right, budget),
    "lt": _ordering(operator.lt),
    "lteq": _ordering(operator.le),
    "gt": _ordering(operator.gt),
    "gteq": _ordering(operator.ge),
    "in": lambda item, container, budget: contains(container, item, budget),
    "notin": lambda item, container, budget: not contains(container, item, budget),
}
