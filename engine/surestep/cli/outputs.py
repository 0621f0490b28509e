"""Files that a command is told to write. They are checked before anything is paid for."""

import os
from collections.abc import Mapping
from pathlib import Path

from surestep.cli.console import printable, stderr
from surestep.errors import UsageError


def require_writable(outputs: Mapping[str, Path | None], *read: Path | str) -> None:
    """`outputs` are by their flags."""
    in_use = list(read)
    for flag, written in outputs.items():
        if written is None:
            continue
        if str(written) == "-":
            raise UsageError(f"{flag} takes the name of a file, not `-`.")
        if any(_is_same(written, path) for path in in_use):
            raise UsageError(
                f"{flag} would overwrite {written}, which this command uses. Choose another file."
            )
        written.parent.mkdir(parents=True, exist_ok=True)
        if written.is_dir() or not os.access(written if written.exists() else written.parent, os.W_OK):
            raise UsageError(f"{flag} cannot write to {written}.")
        in_use.append(written)


def _is_same(one: Path, other: Path | str) -> bool:
    if one.exists() and os.path.exists(other):
        return one.is_file() and one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def announce_report(path: Path) -> None:
    stderr.print(printable(f"The report is in {path}."), style="dim")
