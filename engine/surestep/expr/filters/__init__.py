"""The closed lists of filters, tests and functions."""

from surestep.expr.filters import (  # noqa: F401 - they fill the lists
    chunks,
    combining,
    dates,
    formats,
    lists,
    numbers,
    patterns,
    tests,
    text,
)
from surestep.expr.filters.builtin import FILTERS, FUNCTIONS, TESTS, Builtin

__all__ = ["FILTERS", "FUNCTIONS", "TESTS", "Builtin"]
