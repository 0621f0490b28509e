"""Reading a text file, or saying why that can't be done, and replacing a file whole."""

import codecs
import os
import stat
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path

from surestep.diagnostics import Code
from surestep.spelling import Correction, correction, did_you_mean

MAX_FILE_BYTES = 2_000_000


class UnreadableError(Exception):
    """`reason` ends a sentence that starts with the file's name."""

    def __init__(
        self, reason: str, code: Code = "missing-file", line: int | None = None, fix: Correction | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.code = code
        self.fix = fix
        self.line = line
        """Set if the fault lies in the file itself, and not in the path to it."""


def require_file(path: str | os.PathLike[str]) -> None:
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError, ValueError):
        name, others = Path(path).name, _names_in(Path(path).parent)
        raise UnreadableError(
            f"does not exist.{did_you_mean(name, others)}", fix=correction(name, others)
        ) from None
    except OSError as error:
        raise UnreadableError(f"can't be read: {error.strerror}.") from None
    if not stat.S_ISREG(mode):
        raise UnreadableError(f"is {'a folder' if stat.S_ISDIR(mode) else 'a pipe or a device'}, not a file.")


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def stamp_of(path: str | os.PathLike[str]) -> Hashable:
    """Changes when the file does. None if it is not there."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_text(path: str | os.PathLike[str], limit: int = MAX_FILE_BYTES) -> str:
    """The text of a regular file, with no byte order mark and only `\\n` between lines."""
    return decode_text(read_bytes(path, limit), limit)


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    """Of a file past the limit, only enough to show that."""
    require_file(path)
    try:
        with open(path, "rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise UnreadableError(f"can't be read: {error.strerror}.") from None


def decode_text(data: bytes, limit: int = MAX_FILE_BYTES) -> str:
    if len(data) > limit:
        raise UnreadableError(f"is larger than {limit // 10**6} MB, which is the limit.", "syntax", 1)
    try:
        return normalize_newlines(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UnreadableError("is not UTF-8 text. Save it as UTF-8.", "syntax", line) from None


def normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def replacing(path: Path, prefix: str = ".surestep-") -> Iterator[Path]:
    """Gives a file to write, which takes the place of `path` unless there is an error.

    Until then it lies beside `path`, in a folder whose name starts with `prefix`.
    """
    from tempfile import TemporaryDirectory  # Slow to load, and `validate` has no use for it.

    target = path.resolve()
    with TemporaryDirectory(dir=target.parent, prefix=prefix) as folder:
        yield (part := Path(folder, path.name))
        with part.open("r+b") as file:
            os.fsync(file.fileno())
        if target.exists():
            part.chmod(stat.S_IMODE(target.stat().st_mode))
        part.replace(target)


def rewrite_text(path: Path, text: str) -> None:
    """All or nothing, with the byte order mark and the line ends that the file has."""
    before = path.read_bytes() if path.exists() else b""
    encoding = "utf-8-sig" if before.startswith(codecs.BOM_UTF8) else "utf-8"
    with replacing(path) as part:
        part.write_text(text, encoding=encoding, newline="\r\n" if b"\r\n" in before else "\n")
