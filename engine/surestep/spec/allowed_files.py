"""Which file a run may open, for `attach` and `read` alike: a path from data must lie under `files`."""

import os
from collections.abc import Sequence
from pathlib import Path

from surestep.text_files import UnreadableError, read_bytes

NO_FOLDERS = "comes from data, so the workflow must list its folder under `files`."


def file_content(source: str, folder: Path, files: Sequence[Path] | None, most: int) -> bytes:
    """Raises UnreadableError. `files` is given for a path from data."""
    path = folder / source if files is None else _allowed_path(source, folder, files)
    if not os.path.isfile(path):
        raise UnreadableError("is not a file. A path is relative to the workflow that names it.")
    content = read_bytes(path, most)
    if len(content) > most:
        raise UnreadableError(too_large(most))
    return content


def too_large(most: int) -> str:
    return f"is larger than the limit of {most // 1_000_000} MB."


def _allowed_path(source: str, folder: Path, files: Sequence[Path]) -> Path:
    if not files:
        raise UnreadableError(NO_FOLDERS)
    roots = [Path(os.path.realpath(folder / root)) for root in files]
    try:
        meant = {Path(os.path.realpath(base / source)) for base in (folder, *roots, Path())}
    except (OSError, ValueError):
        meant = set()
    inside = [path for path in meant if any(map(path.is_relative_to, roots))]
    # After a loop of links, `realpath` leaves the rest of a path unresolved.
    found = [path for path in inside if os.path.isfile(path) and os.path.realpath(path) == str(path)]
    if len(found) > 1:
        raise UnreadableError(f"could be {len(found)} different files under `files`. Give its full path.")
    if not found:
        # One message whether it is absent or out of bounds, so that data can't probe the disk.
        raise UnreadableError("is not a file in a folder under `files`.")
    return found[0]
