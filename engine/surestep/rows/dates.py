"""Dates and times as people write them, in the spelling that JSON Schema's formats want.

General date parsers fill in what is missing and guess what is ambiguous, which is what must not happen here.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date, time

DAY_FIRST, MONTH_FIRST = "the day first", "the month first"
EXAMPLES = {"date": "2024-03-14", "date-time": "2024-03-14T09:30:00+01:00", "time": "09:30:00+01:00"}

_MONTHS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février fevrier febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre decembre diciembre dicembre dezembro",
)
_WEEKDAYS = (
    "monday montag lundi lunes lunedì segunda maandag",
    "tuesday dienstag mardi martes martedì terça dinsdag",
    "wednesday mittwoch mercredi miércoles mercoledì quarta woensdag",
    "thursday donnerstag jeudi jueves giovedì quinta donderdag",
    "friday freitag vendredi viernes venerdì sexta vrijdag",
    "saturday samstag sonnabend samedi sábado sabato zaterdag",
    "sunday sonntag dimanche domingo domenica zondag",
)
_LONGEST = 80
_PART = re.compile(r"(\d+)(?:(?:st|nd|rd|th|er|o)\b)?|([^\W\d]+)")
_FILLERS = {"of", "the", "de", "del", "den", "le", "feira", "年", "月", "日", "년", "월", "일"}
_DAY = re.compile(r"\w[\w\s.,/\-\u2010-\u2013]*")
_CLOCK = re.compile(
    r"(?:^|(?<=\d)t|,? (?:at )?)(?P<hour>\d\d?)(?=:| ?[ap]\.?m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?(?P<zone> [a-z]{2,5})?$"
)


class DateError(ValueError):
    """The message goes on from the text that was read: `"x" is not a date.`"""


def readings(text: str, format: str) -> dict[str, str]:
    """What the text means under each order of day and month that it can have. `format` is in `EXAMPLES`."""
    text = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    if len(text) > _LONGEST:
        raise DateError(f"is not a {format}.")
    clock = _CLOCK.search(text)
    day = text[: clock.start()] if clock else text
    if format == "time":
        if day or not clock:
            raise DateError("is not a time.")
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), _time(clock) + _offset(clock))
    days = _days(day)
    if format == "date":
        if clock and _time(clock).strip("0:."):
            raise DateError("has a time of day, and only a date is wanted.")
        return days
    if not clock:
        raise DateError("has no time of day.")
    return {order: f"{day}T{_time(clock)}{_offset(clock)}" for order, day in days.items()}


def _days(text: str) -> dict[str, str]:
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        raise DateError("looks like a spreadsheet's count of days, whose start depends on the workbook.")
    if re.fullmatch(r"(19|20)\d{6}", text):
        text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
    parts = [number or word for number, word in _PART.findall(text) if word not in _FILLERS]
    weekday = _position(parts.pop(0), _WEEKDAYS) if len(parts) == 4 else None
    if len(parts) != 3 or weekday == 0 or not _DAY.fullmatch(text):
        raise DateError("is not a date.")
    days = {}
    for order, numbers in _arrangements(parts).items():
        with suppress(ValueError, OverflowError):
            if weekday in (None, date(*numbers).isoweekday()):
                days[order] = date(*numbers).isoformat()
    if not days:
        raise DateError("is not a day of the calendar.")
    return days


def _arrangements(parts: list[str]) -> dict[str, tuple[int, int, int]]:
    """Year, month and day, under each order."""
    numbers = [part for part in parts if part.isdecimal()]
    months = [_position(part, _MONTHS) for part in parts if not part.isdecimal()]
    lengths = sorted(map(len, numbers))
    if len(months) > 1 or 0 in months or lengths[-2] > 2 or lengths[-1] not in (2, 4):
        raise DateError("is not a date.")
    if lengths[-1] == 2:
        raise DateError("has no year of four digits, so its century is not known.")
    if months:
        day, year = map(int, sorted(numbers, key=len))
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (year, months[0], day))
    first, second, third = map(int, numbers)
    if len(numbers[0]) == 4:
        return dict.fromkeys((DAY_FIRST, MONTH_FIRST), (first, second, third))
    if len(numbers[1]) == 4:
        raise DateError("is not a date.")
    return {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}


def _position(word: str, names: tuple[str, ...]) -> int:
    """From 1, of the one name that the word is or abbreviates. Otherwise 0."""
    found = [number for number, spellings in enumerate(names, 1) if f" {word}" in f" {spellings}"]
    return found[0] if len(found) == 1 and len(word) >= 3 else 0


def _time(clock: re.Match[str]) -> str:
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if hour > (12 if clock["half"] else 23) or minute > 59 or second > 59:
        raise DateError("has a time that no clock shows.")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    return time(hour, minute, second).isoformat() + (f".{clock['fraction']}" if clock["fraction"] else "")


def _offset(clock: re.Match[str]) -> str:
    if clock["sign"]:
        return f"{clock['sign']}{int(clock['hours']):02}:{clock['minutes'] or '00'}"
    if not clock["utc"] or clock["zone"]:
        raise DateError("has no offset from UTC, so its moment is not known.")
    return "Z"
