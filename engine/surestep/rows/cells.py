"""The text of a cell, read as the type that its field wants."""

import re
from contextlib import suppress
from typing import Literal

from surestep.rows.fields import Field
from surestep.rows.lines import RowError
from surestep.spec.nodes import shorten
from surestep.structured.cells import read_cell
from surestep.values import Json, dump_json

DecimalMark = Literal[".", ","]

TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_WANTED = {
    "number": "a number",
    "integer": "a whole number",
    "boolean": "yes or no",
    "array": "a JSON list",
    "object": "a JSON object",
}
_LONGEST_NUMBER = 400


def _number_pattern(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '\u2019\u00a0\u202f])\d{{3}}(?:(?P=gap)\d{{3}})*"
    return re.compile(
        rf"(?P<sign>[-+\u2212]?)(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d{{1,3}})?",
        re.ASCII,
    )


_NUMBERS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}


class CellReader:
    """`decimal` is the user's word on numbers. Without it, only one that has a single reading is read."""

    def __init__(self, separator: str = ",", decimal: DecimalMark | None = None) -> None:
        self._decimal = decimal
        # Spreadsheets save with semicolons where the comma is the decimal mark, and 1.234 may be 1234.
        self._trusts_points = separator != ";"

    def read(self, text: str, field: Field) -> Json:
        """What cannot be read stays text, for the gate to refuse."""
        if "string" in field.types and field.accepts(text):
            return text
        text = text.strip()
        whole = "number" not in field.types
        if (
            field.types & {"integer", "number"}
            and (number := self._number(text, field.name, whole)) is not None
        ):
            return int(number) if whole and number == int(number) else number
        if "boolean" in field.types and text.lower() in TRUTHS:
            return TRUTHS[text.lower()]
        return read_cell(text, field.schema, field.path)

    def require(self, text: str, field: Field) -> Json:
        """The gate would only call such a cell a string, which to a spreadsheet's user says nothing."""
        value = self.read(text, field)
        wanted = next((words for name, words in _WANTED.items() if name in field.types), None)
        if wanted and isinstance(value, str) and "string" not in field.types:
            raise RowError(
                f"{field.name or 'The input'}: {dump_json(shorten(value))} is not {wanted}. "
                "Correct the cell, or empty it if the field is optional."
            )
        return value

    def guess(self, text: str) -> Json:
        """What a cell would be if it were not text."""
        with suppress(RowError):
            if (number := self._number(text, "")) is not None:
                return number
        return read_cell(text.lower() if text.lower() in ("true", "false") else text, None)

    def _number(self, text: str, name: str, whole: bool = False) -> int | float | None:
        if self._decimal:
            return _read_number(text, self._decimal)
        with_point, with_comma = _read_number(text, "."), _read_number(text, ",")
        if with_point is None or with_comma is None:
            return with_comma if with_point is None else with_point
        if whole and (with_point % 1 or with_comma % 1) and not ("." in text and self._trusts_points):
            return with_comma if with_point % 1 else with_point
        if with_point == with_comma or ("." in text and self._trusts_points):
            return with_point
        raise RowError(
            f"{name}: {text} may mean {with_point} or {with_comma}. "
            "Name the decimal mark, with --decimal . or --decimal ,"
        )


def _read_number(text: str, mark: str) -> int | float | None:
    found = _NUMBERS[mark].fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    if not found:
        return None
    whole = found["sign"].replace("\u2212", "-") + (found["whole"].replace(found["gap"] or " ", "") or "0")
    if not found["fraction"] and not found["exponent"]:
        return int(whole)
    number = float(f"{whole}.{found['fraction'] or 0}{found['exponent'] or ''}")
    return number if abs(number) != float("inf") else None
