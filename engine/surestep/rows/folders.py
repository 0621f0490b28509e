"""A folder's files as rows."""

import os
from collections.abc import Iterator
from pathlib import Path

from surestep.errors import UsageError
from surestep.rows.lines import MAX_ROW_LENGTH, RowError
from surestep.text_files import UnreadableError, read_text
from surestep.values import Json

FILE_FIELDS = ("path", "name", "text")

_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def files_in(folder: Path, above: str = "") -> Iterator[str]:
    """Their paths within it, in order of name. What is hidden, and a link to a folder, is passed over."""
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise UsageError(f"{folder} can't be read: {error.strerror}.") from None
    for name in names:
        if name.startswith((".", "~$")) or name.lower() in _CLUTTER:
            continue
        if not (folder / name).is_dir():
            yield above + name
        elif not (folder / name).is_symlink():
            yield from files_in(folder / name, f"{above}{name}/")


def file_row(folder: Path, name: str, with_text: bool) -> dict[str, Json]:
    # A whole path, since a workflow takes any other from its own folder.
    row = {"path": os.path.abspath(folder / name), "name": name}
    try:
        return row | {"text": read_text(row["path"], MAX_ROW_LENGTH)} if with_text else row
    except UnreadableError as error:
        raise RowError(f"The file {error.reason}", row) from None
