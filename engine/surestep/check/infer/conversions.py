"""Text that is known beforehand, where a filter has to read a number, a date or a value from it."""

from collections.abc import Mapping

from jinja2 import nodes

from surestep.check.infer.checker import Checker
from surestep.check.infer.scope import Scope
from surestep.check.types.atoms import Type, Word
from surestep.expr.errors import Fault
from surestep.expr.filters import FILTERS
from surestep.expr.limits import Budget

_READERS = {
    "int": "int",
    "float": "float",
    "fromjson": "fromjson",
    "fromyaml": "fromyaml",
    **dict.fromkeys(("date", "date_add", "date_format", "weekday"), "date"),
    **dict.fromkeys(("days_until", "days_since", "seconds_until"), "date"),
}
"""For each filter, one that reads text as it does and needs no arguments."""


def check_readable(
    check: Checker, name: str, given: Mapping[str, nodes.Expr], types: Mapping[str, Type], scope: Scope
) -> None:
    """An enum with one readable member passes, since a guard that is not followed may keep out the rest."""
    if check.is_quiet or name not in _READERS or "default" in given or "base" in given:
        return
    for argument in ("value", "other"):
        found = types.get(argument)
        if found and not found.without(Word):
            faults = [_fault(_READERS[name], word.value) for word in found.each(Word)]
            if all(faults) and check.is_sure():
                check.fault(
                    given[argument], scope, "type-mismatch", f"`{name}` always fails here. {faults[0]}"
                )


def _fault(reader: str, text: str) -> str:
    try:
        FILTERS[reader].call(Budget(), [text], {})
    except Fault as fault:
        return fault.message
    return ""
