"""A workbook's stored value as it was typed, which its number format tells."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

from surestep.values import Json

_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")
_PART = re.compile(r'"([^"]*)"|\\(.)|\[[^\]]*\]|[_*].|(.)')
_DIGIT = "\0"
_DECIMALS = re.compile(r"0\.(0+)")


def shown(value: object, number_format: str | None) -> Json:
    """Text, or for a number its text and its value."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            # A spreadsheet shows 15 digits, and the rest is noise from its arithmetic.
            exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
            return [_figure(exact, number_format or ""), int(exact) if exact == int(exact) else float(exact)]
        case datetime():
            return value.date().isoformat() if value.time() == time() else _clock(value.isoformat(" "))
        case date() | time():
            return _clock(value.isoformat())
        case timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return unescaped(str(value)).replace("\r\n", "\n")


def unescaped(text: str) -> str:
    """XML can't hold control characters, so a workbook spells them out."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)


def _clock(text: str) -> str:
    return text.rstrip("0") if "." in text else text


def _figure(number: Decimal, number_format: str) -> str:
    """A format may add zeros and a pattern, but it never rounds."""
    if "%" in _PART.sub(r"\3", number_format):
        return f"{(number * 100).normalize():f}%"
    text = f"{number:f}"
    if text.isdecimal() and (pattern := _pattern(number_format)):
        places = pattern.count(_DIGIT)
        digits = text.zfill(places)
        extra = len(digits) - places
        pieces = iter([digits[: extra + 1], *digits[extra + 1 :]])
        return re.sub(_DIGIT, lambda _: next(pieces), pattern)
    if decimals := _DECIMALS.fullmatch(number_format):
        whole, _, fraction = text.partition(".")
        return f"{whole}.{fraction.ljust(len(decimals[1]), '0')}"
    return text


@lru_cache(maxsize=256)
def _pattern(number_format: str) -> str | None:
    """For a format that pads a code with zeros, such as `00000` or `"A-"000`: its text, and `_DIGIT`s."""
    pattern = ""
    for quoted, escaped, bare in _PART.findall(number_format):
        if bare and bare not in "0-/() ":
            return None
        pattern += _DIGIT if bare == "0" else quoted + escaped + bare
    return pattern if pattern.count(_DIGIT) > 1 else None
