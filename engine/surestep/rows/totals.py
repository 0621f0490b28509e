"""The totals that people put under a table. A label alone does not make one: the figures must add up."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise

from surestep.rows.numbers import read_number
from surestep.rows.table import Record

_WORDS = (
    r"(?:grand |overall )?totals?|(?P<partial>sub[- ]?totals?|zwischensumme|sous[- ]total|小[计計])"
    r"|sum|average"
    r"|(?:gesamt|end)?summe|gesamt|insgesamt|totaal|total[et]|totaux|somme|suma|summa|soma|razem|итого|всего"
    r"|合[计計]|总计|總計|総計|합계"
)
_LABEL = re.compile(rf"(?<!\w)(?:{_WORDS})(?!\w)", re.IGNORECASE)
_LONGEST_LABEL = 30
_FORMULA = re.compile(r"=\s*(SUM|SUBTOTAL|AVERAGE|COUNT)\w*\(", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_UNIT = re.compile(r"[$€£¥₹%]|^[A-Z]{3} | [A-Za-z]{1,3}$")
_MOST_LINES_NAMED = 10
_LEFT_OUT = "is left out as a totals row: its figures sum up the rows above it."


def without_totals(records: Iterator[Record], again: Iterator[Record], notes: list[str]) -> Iterator[Record]:
    """`again` gives the same records. It is read only up to a row that looks like a total."""
    table, section = _Sums(), _Sums()
    named = 0
    for record, following in pairwise(chain(records, [None])):
        assert record
        label = _label(record)
        if not label and (following or not _is_unlabelled(record)):
            yield record
            continue
        for above in again:
            if above.line >= record.line:
                break
            table.add(above)
            section.add(above)
        if not label:
            if any(sums.add_up_to(record) for sums in (table, section)):
                notes.append(f"Line {record.line} {_LEFT_OUT}")
            else:
                yield record
            continue
        ends = not following or bool(_label(following)) or len(_filled(following)) == 1 < len(following.cells)
        is_total = any(sums.explain(record, label, ends) for sums in (table, section))
        shown = f"Line {record.line} (`{label.string}`)"
        if is_total:
            section, named = _Sums(), named + 1
            if named <= _MOST_LINES_NAMED:
                notes.append(f"{shown} {_LEFT_OUT}")
            continue
        if not following and label[0] == label.string.rstrip(":") and table.has_gap(record):
            notes.append(f"{shown} is run as a row, since it is not the total of the rows above it.")
        table.add(record)
        section.add(record)
        yield record
    if named > _MOST_LINES_NAMED:
        notes.append(f"{named - _MOST_LINES_NAMED:,} more totals rows are left out.")


def _filled(record: Record) -> list[tuple[int, str]]:
    return [(index, text) for index, cell in enumerate(record.cells) if (text := cell.strip())]


def _label(record: Record) -> re.Match[str] | None:
    first = next(filter(None, map(str.strip, record.cells)), "")
    return _LABEL.search(first) if len(first) <= _LONGEST_LABEL else None


def _is_unlabelled(record: Record) -> bool:
    """Only figures, and nothing where a label would be."""
    filled = _filled(record)
    return bool(filled) and filled[0][0] > 0 and all(_figures(text) for _, text in filled)


def _figures(text: str) -> dict[str, float]:
    """By decimal mark."""
    if not _DIGIT.search(text):
        return {}
    text = _UNIT.sub("", text).strip()
    return {mark: n for mark in ".," if (n := read_number(text, mark)) is not None and abs(n) < 1e100}


@dataclass
class _Sums:
    rows: int = 0
    filled: Counter[int] = field(default_factory=Counter)
    sums: dict[tuple[int, str], float] = field(default_factory=dict)
    """By column and decimal mark."""

    def add(self, record: Record) -> None:
        self.rows += bool(record.cells)
        for index, text in _filled(record):
            self.filled[index] += 1
            for mark, number in _figures(text).items():
                self.sums[index, mark] = self.sums.get((index, mark), 0) + number

    def has_gap(self, record: Record) -> bool:
        """Whether it leaves a column empty that all these rows fill."""
        return any(
            not cell.strip() and self.filled[n] == self.rows > 0 for n, cell in enumerate(record.cells)
        )

    def add_up_to(self, record: Record) -> bool:
        """For a last row with no label, which must lack the first cell that every other row has."""
        return self.filled[0] == self.rows > 1 and all(
            self.filled[index] > 1 and self._gives(index, text, False) for index, text in _filled(record)
        )

    def explain(self, record: Record, label: re.Match[str], ends: bool) -> bool:
        """The less a row is shaped like a total, the more of it must add up."""
        others = [(index, text) for index, text in _filled(record)[1:] if text != "-"]
        if not others or not all(_figures(text) or _FORMULA.match(text) for _, text in others):
            return False
        is_mean = label[0].lower() == "average"
        agreeing = [self._gives(index, text, is_mean) for index, text in others]
        is_bare = label[0] == label.string.rstrip(": ")
        if self.has_gap(record):
            return any(agreeing) if is_bare and ends else all(agreeing) and (is_bare or self.rows > 1)
        if not is_bare or not (ends or label["partial"]):
            return False
        has_blank = not all(map(str.strip, record.cells))
        return all(agreeing) and (self.rows > 1 or has_blank or bool(label["partial"]))

    def _gives(self, index: int, text: str, is_mean: bool) -> bool:
        if _FORMULA.match(text):
            return True
        for mark, number in _figures(text).items():
            if (index, mark) not in self.sums:
                if number == self.rows and (index, ".") not in self.sums and (index, ",") not in self.sums:
                    return True
                continue
            # A spreadsheet adds the exact values, and saves each of them rounded.
            decimals = len(re.sub(r"\D", "", text.partition(mark)[2]))
            expected = self.sums[index, mark] / (self.filled[index] if is_mean else 1)
            slack = 10**-decimals * self.rows**0.5 if decimals > 1 else 10**-decimals / 2
            if abs(number - expected) <= slack:
                return True
        return False
