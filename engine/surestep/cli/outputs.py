"""Files that a command is told to write. They are checked before anything is paid for."""

import os
from pathlib import Path

from surestep.errors import UsageError
from surestep.spec.compiled import Program


def sources_of(program: Program) -> list[Path]:
    """The workflow's file, with its prompts, schemas and sub-workflows."""
    return [Path(program.bundle.base, name) for name in program.bundle.texts]


def require_writable(flag: str, written: Path, *read: Path) -> None:
    if str(written) == "-":
        raise UsageError(f"{flag} takes the name of a file, not `-`.")
    if written.exists() and any(path.exists() and written.samefile(path) for path in read):
        raise UsageError(f"{flag} would overwrite {written}, which this command reads. Choose another file.")
    written.parent.mkdir(parents=True, exist_ok=True)
    if written.is_dir() or not os.access(written if written.exists() else written.parent, os.W_OK):
        raise UsageError(f"{flag} cannot write to {written}.")
