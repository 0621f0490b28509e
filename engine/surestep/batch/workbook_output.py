"""An .xlsx output. A workbook can't be added to, so rows gather in a draft beside it until the batch stops.

The draft outlives a batch that is killed. Where there is none, it is made from the workbook.
"""

import json
import logging
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path

from surestep.batch.formats import Entry, Format, SheetFormat
from surestep.batch.output import OutputFile, Span
from surestep.batch.sheets import RESULTS, is_as_written, whole_rows, write_workbook
from surestep.rows.workbooks import open_workbook
from surestep.text_files import UnreadableError
from surestep.values import Json, dump_json

_log = logging.getLogger("surestep")


def open_output(path: Path, format: Format) -> OutputFile:
    return (WorkbookOutput if isinstance(format, SheetFormat) else OutputFile)(path, format)


class WorkbookOutput(OutputFile):
    def __init__(self, path: Path, format: Format) -> None:
        super().__init__(path, format)
        self._store = self._beside("draft")
        self._is_unsaved = self._store.exists()
        """Whether the draft has what the workbook lacks."""
        self._is_accepted = False
        self.callback(self._finish)

    def records(self) -> Iterator[tuple[Span, bytes]]:
        if self.real_path.exists() and not self._store.exists():
            with self._explained(), self._replacing(self._store) as part, part.open("wb") as draft:
                draft.write(BOM_UTF8)
                draft.writelines(dump_json(cells).encode() + b"\n" for cells in self._saved_rows())
        return super().records()

    def trim(self) -> None:
        self._is_accepted = True
        super().trim()

    def rewrite(self, entries: Iterable[Entry]) -> None:
        super().rewrite(entries)
        self._is_accepted = self._is_unsaved = True

    def keep_copy(self) -> Path:
        if self._is_unsaved:
            self._save()
        return super().keep_copy()

    def _write(self, record: bytes) -> Span:
        self._is_unsaved = True
        return super()._write(record)

    def _copy_name(self, number: int) -> Path:
        return self.path.with_suffix(f".{number}{self.path.suffix}")

    def _finish(self) -> None:
        self._let_go()
        if self._is_unsaved and self._is_accepted:
            self._save()
        if not self._is_unsaved:
            self._store.unlink(missing_ok=True)

    def _saved_rows(self) -> Iterator[list[Json]]:
        try:
            with self.real_path.open("rb") as file, open_workbook(file, any_size=True) as workbook:
                if RESULTS not in workbook.sheetnames:
                    raise self.not_ours()
                yield from whole_rows(workbook)
        except UnreadableError:
            raise self.not_ours() from None

    def _save(self) -> None:
        with self._explained():
            if self.real_path.exists() and not is_as_written(self.real_path):
                _log.warning(
                    "%s was saved by another program, so it is kept as %s.", self.path, super().keep_copy()
                )
            with self._replacing(self.real_path) as part, self._store.open("rb") as draft:
                write_workbook(part, map(json.loads, self.format.records(draft)))
        self._is_unsaved = False
