"""Numbers as spreadsheets save them, with either decimal mark."""

import re
from typing import Literal

DecimalMark = Literal[".", ","]

_LONGEST_NUMBER = 400
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_PLAIN = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_ACCOUNTING = re.compile(r"\((.+)\)|(.+)-")


class Figure(str):
    """A workbook's number as its cell shows it. No decimal mark has a say in its `value`."""

    value: int | float

    def __new__(cls, text: str, value: int | float) -> "Figure":
        figure = super().__new__(cls, text)
        figure.value = value
        return figure

    def as_json(self) -> str | int | float:
        """Text, where the number alone would lose something, such as leading zeros."""
        return self.value if _PLAIN.fullmatch(self) else str(self)


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '\u2019\u00a0\u202f])\d{{3}}(?:(?P=gap)\d{{3}})*"
    return re.compile(
        rf"(?P<sign>[-+\u2212]?)(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


def read_number(text: str, mark: str) -> int | float | None:
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    if negative := _ACCOUNTING.fullmatch(text):
        text = f"-{negative[1] or negative[2]}"
    found = _NUMBERS[mark].fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    if not found:
        return None
    whole = found["sign"].replace("\u2212", "-") + (found["whole"].replace(found["gap"] or " ", "") or "0")
    if not found["fraction"] and not found["exponent"]:
        return int(whole)
    number = float(f"{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    return number if abs(number) != float("inf") else None
