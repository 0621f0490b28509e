"""Arithmetic on ISO 8601 text: `2025-03-01`, or `2025-03-01T09:30:00Z`. No result depends on the machine."""

import calendar
import re
from datetime import UTC, datetime, timedelta

from surestep.expr.data import excerpt
from surestep.expr.errors import Fault
from surestep.expr.filters.builtin import FILTERS, register
from surestep.expr.limits import Budget

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?", re.ASCII
)
_DATE_LENGTH = len("2025-03-01")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


def _read(text: str) -> datetime:
    try:
        if _ISO.fullmatch(text.upper()):
            return datetime.fromisoformat(text.upper())
    except ValueError:
        pass
    raise Fault(f"Can't read {excerpt(text)} as a date such as 2025-03-01 or 2025-03-01T09:30:00Z.")


def _instant(text: str) -> datetime:
    moment = _read(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


@register(FILTERS)
def date(value: str) -> str:
    return _read(value).date().isoformat()


@register(FILTERS)
def date_add(
    value: str,
    days: int = 0,
    weeks: int = 0,
    months: int = 0,
    years: int = 0,
    hours: float = 0,
    minutes: float = 0,
    seconds: float = 0,
) -> str:
    moment = _read(value)
    year, month = divmod((moment.year + years) * 12 + moment.month - 1 + months, 12)
    try:
        moment = moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
        moment += timedelta(days, seconds, minutes=minutes, hours=hours, weeks=weeks)
    except (ValueError, OverflowError):
        raise Fault("The date would lie outside the years 1 to 9999.") from None
    if len(value) == _DATE_LENGTH and not (hours or minutes or seconds):
        return moment.date().isoformat()
    return moment.isoformat().replace("+00:00", "Z") if value[-1] in "Zz" else moment.isoformat()


@register(FILTERS)
def days_until(value: str, other: str) -> int:
    return (_read(other).date() - _read(value).date()).days


@register(FILTERS)
def days_since(value: str, other: str) -> int:
    return days_until(other, value)


@register(FILTERS)
def seconds_until(value: str, other: str) -> float:
    seconds = (_instant(other) - _instant(value)).total_seconds()
    return int(seconds) if seconds.is_integer() else seconds


@register(FILTERS)
def weekday(value: str) -> int:
    return _read(value).isoweekday()


@register(FILTERS)
def date_format(budget: Budget, value: str, format: str) -> str:
    """Not strftime, whose names and codes vary with the locale and the platform."""
    budget.spend(50 + 5 * len(format))
    moment = _read(value)
    day, month = _DAYS[moment.weekday()], _MONTHS[moment.month - 1]
    hour = (moment.hour - 1) % 12 + 1
    numbers = {"m": moment.month, "d": moment.day, "H": moment.hour, "I": hour, "M": moment.minute}
    fields = {"Y": f"{moment.year:04}", "y": f"{moment.year % 100:02}", "S": f"{moment.second:02}", "%": "%"}
    fields |= {"A": day, "a": day[:3], "B": month, "b": month[:3], "p": "AM" if moment.hour < 12 else "PM"}
    for code, number in numbers.items():
        fields |= {code: f"{number:02}", f"-{code}": str(number)}

    def fill(code: re.Match[str]) -> str:
        if code[1] not in fields:
            raise Fault(f"`date_format` has no `{code[0]}`. It has %{' %'.join(fields)}.")
        return fields[code[1]]

    return re.sub(r"%(-?.?)", fill, format)
