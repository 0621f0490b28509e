"""Files that a command is told to write. They are checked before anything is paid for."""

import os
from pathlib import Path

from surestep.errors import UsageError


def require_writable(flag: str, written: Path, *read: Path) -> None:
    for path in read:
        if written.exists() and path.exists() and written.samefile(path):
            raise UsageError(f"{flag} would overwrite {path}. Choose another file.")
    written.parent.mkdir(parents=True, exist_ok=True)
    if written.is_dir() or not os.access(written if written.exists() else written.parent, os.W_OK):
        raise UsageError(f"{flag} cannot write to {written}.")
