"""The text of a cell, read as the type that its field wants."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from surestep.mending.cells import read_cell
from surestep.rows import dates
from surestep.rows.fields import Field
from surestep.rows.lines import RowError
from surestep.rows.numbers import DecimalMark, Figure, read_number
from surestep.values import Json, dump_json, shorten

TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_WANTED = {
    "number": "a number",
    "integer": "a whole number",
    "boolean": "yes or no",
    "array": "a JSON list",
    "object": "a JSON object",
}


class CellReader:
    """A cell with two readings is read as the others in its column show, or as `decimal` says."""

    def __init__(self, separator: str = ",", decimal: DecimalMark | None = None) -> None:
        self._decimal = decimal
        self.decimal_advice = "Name the decimal mark, with --decimal . or --decimal ,"
        # Spreadsheets save with semicolons where the comma is the decimal mark, and 1.234 may be 1234.
        self._trusts_points = separator != ";"
        self._conventions: dict[Field, dict[str, str]] = {}
        """For each column, the decimal marks or orders of day and month that it shows, and where first."""

    def survey(self, columns: Mapping[int, Field], rows: Iterable[tuple[str, Sequence[Json]]]) -> None:
        """Learns how each column is written. `rows` has each row's place and cells."""
        unsettled = {
            index: field
            for index, field in columns.items()
            if field.date_format or ("integer" in field.types and "string" not in field.types)
        }
        for place, cells in rows if unsettled else ():
            for index, field in unsettled.items():
                if isinstance(text := cells[index], str) and len(found := _readings(text, field)) == 1:
                    shown = self._conventions.setdefault(field, {})
                    shown.setdefault(next(iter(found)), f"{text.strip()} {place}")

    def read(self, text: str, field: Field) -> Json:
        """What cannot be read stays text, for the gate to refuse."""
        if "string" in field.types and field.accepts(str(text)):
            return str(text)
        if isinstance(text, Figure) and field.types & {"integer", "number"}:
            return text.value
        text = text.strip()
        whole = "number" not in field.types
        if field.types & {"integer", "number"} and (number := self._number(text, field)) is not None:
            return int(number) if whole and number == int(number) else number
        if "boolean" in field.types and text.lower() in TRUTHS:
            return TRUTHS[text.lower()]
        if "string" in field.types:
            for form in (unicodedata.normalize("NFC", text), unicodedata.normalize("NFD", text)):
                if form != text and field.accepts(value := read_cell(form, field.schema, field.path)):
                    return value
        value = read_cell(text, field.schema, field.path)
        if field.date_format and not field.accepts(value):
            return self._date(text, field, field.date_format)
        return value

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

    def guess(self, text: str, field: Field) -> Json:
        """What a cell would be if it were not text."""
        with suppress(RowError):
            if (number := self._number(text, field)) is not None:
                return number
        return read_cell(text.lower() if text.lower() in ("true", "false") else text, None)

    def _number(self, text: str, field: Field) -> int | float | None:
        if isinstance(text, Figure):
            return text.value
        if self._decimal:
            return read_number(text, self._decimal)
        with_point, with_comma = read_number(text, "."), read_number(text, ",")
        if with_point is None or with_comma is None or with_point == with_comma:
            return with_comma if with_point is None else with_point
        marks = self._conventions.get(field, {})
        if len(marks) == 1:
            return with_point if "." in marks else with_comma
        if "." in text and self._trusts_points and not marks:
            return with_point
        if "number" not in field.types and (with_point % 1 or with_comma % 1):
            return with_comma if with_point % 1 else with_point
        raise RowError(f"{field.name}: {text} may mean {with_point} or {with_comma}. {self.decimal_advice}")

    def _date(self, text: str, field: Field, format: str) -> str:
        cell = f"{field.name or 'The input'}: {dump_json(shorten(text))}"
        advice = f"Write it like {dates.EXAMPLES[format]}."
        try:
            found = dates.readings(text, format)
        except dates.DateError as error:
            raise RowError(f"{cell} {error} {advice}") from None
        orders = self._conventions.get(field, {})
        if len(set(found.values())) == 1:
            return next(iter(found.values()))
        if len(orders) == 1:
            return found[next(iter(orders))]
        mixed = " and ".join(f"{order} ({example})" for order, example in orders.items())
        cause = f"the column has both {mixed}" if orders else "no other date shows the order of day and month"
        raise RowError(
            f"{cell} is ambiguous: it may mean {' or '.join(found.values())}, and {cause}. {advice}"
        )


def _readings(text: str, field: Field) -> Mapping[str, Json]:
    """By the convention that gives each."""
    if isinstance(text, Figure):
        return {}
    if field.date_format:
        with suppress(dates.DateError):
            # A date that starts with its year shows no order, and most do.
            return {} if text[:4].isdecimal() else dates.readings(text, field.date_format)
    elif "." in text or "," in text:
        return {mark: number for mark in ".," if (number := read_number(text.strip(), mark)) is not None}
    return {}
