"""The closed lists of filters, tests and functions."""

from surestep.expr.filters import dates, lists, numbers, patterns, tests, text  # noqa: F401 - they fill the lists
from surestep.expr.filters.builtin import FILTERS, FUNCTIONS, TESTS, Builtin

__all__ = ["FILTERS", "FUNCTIONS", "TESTS", "Builtin"]
