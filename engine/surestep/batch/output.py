"""The file that a batch writes. Whenever the process dies, it holds whole rows and at most one torn one."""

import glob
import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from surestep.batch.formats import UNREADABLE, Entry, Format
from surestep.errors import SurestepError, UsageError
from surestep.hosts.sql.locks import FileLock
from surestep.text_files import replacing


class OutputError(SurestepError):
    pass


class Span(NamedTuple):
    """Where a record lies in the file."""

    offset: int
    length: int


class OutputFile(ExitStack):
    """Nothing is written until `append`, `trim` or `rewrite` is called."""

    def __init__(self, path: Path, format: Format) -> None:
        super().__init__()
        self.path = path
        self.real_path = Path(os.path.realpath(path))
        self._store = self.real_path
        """Where the records are."""
        self.format = format
        self._note = self._beside("unbegun")
        self._file: io.FileIO | None = None
        self._end = 0
        if path.exists() and not path.is_file():
            raise UsageError(f"--out takes a file, and {path} is a folder, a pipe or a device.")
        with self._explained():
            self.real_path.parent.mkdir(parents=True, exist_ok=True)
            lock = FileLock.take(str(self._beside("lock")))
        if lock is None:
            raise UsageError(f"Another batch is writing to {path}. Wait for it, or choose another --out.")
        self.callback(lock.release)
        self.callback(self._let_go)
        self._part_prefix = self._beside("part-").name
        # Under the lock, these can only be from a batch that was killed while it replaced a file.
        for left in self.real_path.parent.glob(f"{glob.escape(self._part_prefix)}*"):
            shutil.rmtree(left, ignore_errors=True)

    def records(self) -> Iterator[tuple[Span, bytes]]:
        """What earlier invocations left."""
        if not self._store.exists():
            return
        with self._store.open("rb") as file:
            try:
                if not self.format.is_start(file.read(64)):
                    raise self.not_ours()
                file.seek(0)
                self.format.read_header(file)
            except UNREADABLE:
                raise self.not_ours() from None
            self._end = file.tell()
            for record in self.format.records(file):
                yield Span(self._end, len(record)), record
                self._end += len(record)

    def not_ours(self) -> UsageError:
        return UsageError(
            f"{self.path} exists, and is not the output of a batch as that wrote it. "
            "It was left as it is: move it, or choose another --out."
        )

    def read(self, span: Span) -> Entry:
        file = self._opened()
        file.seek(span.offset)
        return self.format.decode(file.read(span.length))

    def trim(self) -> None:
        """Cuts off a torn last record. A new file gets its header."""
        with self._explained():
            self._opened().truncate(self._end)
        if not self._end:
            self._write(self.format.header())

    def append(self, entry: Entry) -> Span:
        return self._write(self.format.encode(entry))

    def rewrite(self, entries: Iterable[Entry]) -> None:
        """All or nothing. Call `records` afterwards, to learn where each now lies."""
        with self._explained(), self._replacing(self._store) as part, part.open("wb") as file:
            file.write(self.format.header())
            file.writelines(map(self.format.encode, entries))

    def read_note(self) -> Iterator[str]:
        if self._note.exists():
            with self._explained(), self._note.open(encoding="utf-8") as file:
                yield from file

    def write_note(self, lines: Iterator[str]) -> None:
        """What the next invocation must know, and the records don't say. No lines leave no file."""
        with self._explained():
            if (first := next(lines, None)) is None:
                self._note.unlink(missing_ok=True)
                return
            with self._replacing(self._note) as part, part.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in chain([first], lines))

    def keep_copy(self) -> Path:
        copy = next(name for n in count(1) if not os.path.lexists(name := self._copy_name(n)))
        with self._explained():
            shutil.copy(self.real_path, copy)
        return copy

    def sync(self) -> None:
        with self._explained():
            os.fsync(self._opened())

    def _write(self, record: bytes) -> Span:
        with self._explained():
            file, written = self._opened(), 0
            file.seek(self._end)
            try:
                while written < len(record):
                    written += file.write(record[written:])
            except OSError:
                with suppress(OSError):
                    file.truncate(self._end)
                raise
        self._end += written
        return Span(self._end - written, written)

    def _copy_name(self, number: int) -> Path:
        return Path(f"{self.path}.{number}")

    @contextmanager
    def _replacing(self, target: Path) -> Iterator[Path]:
        with replacing(target, self._part_prefix) as part:
            yield part
            # A file beside the output holds its rows too, so it is as private.
            if self.real_path.exists():
                shutil.copymode(self.real_path, part)
            self._let_go()  # Windows replaces no file that is open.

    def _opened(self) -> io.FileIO:
        if self._file is None:
            self._file = io.FileIO(
                self._store, "r+", opener=lambda path, flags: os.open(path, flags | os.O_CREAT, 0o666)
            )
        return self._file

    def _let_go(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _beside(self, purpose: str) -> Path:
        return self.real_path.with_name(f".{self.real_path.name}.surestep-{purpose}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(
                f"{self.path} cannot be written: {error.strerror}. The rows in it are kept. "
                "Once that is mended, run the same command again."
            ) from error
