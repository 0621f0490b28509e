"""Images and PDFs: from a path or a data URL to checked content, for the checker and for a run."""

import base64
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from surestep.errors import ModelError

MAX_BYTES = 20_000_000
PDF = "application/pdf"

_SIGNATURES = {
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/gif": re.compile(rb"GIF8[79]a"),
    "image/webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    PDF: re.compile(rb".{0,1024}?%PDF-\d", re.DOTALL),
}
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,", re.IGNORECASE)
_OTHER_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def load_attachment(source: str, folder: Path, files: Sequence[Path] | None = None) -> tuple[str, bytes]:
    """The media type and the content. `files` is given for a source from data, whose path must lie there."""
    if is_data_url(source):
        label, content = "An attached data URL", _decode(source)
    else:
        require_no_url(source)
        label = f"The attachment {source[:200]!r}"
        content = file_content(source, label, folder, files, MAX_BYTES)
    if len(content) > MAX_BYTES:
        raise _too_big(label)
    for media_type, signature in _SIGNATURES.items():
        if signature.match(content):
            return media_type, content
    raise _refusal(
        f"{label} is not a PNG, JPEG, GIF or WebP image, or a PDF. Text belongs in the prompt or the input."
    )


def file_content(source: str, label: str, folder: Path, files: Sequence[Path] | None, most: int) -> bytes:
    path = folder / source if files is None else _allowed_path(source, label, folder, files)
    if not os.path.isfile(path):
        raise _refusal(f"{label} is not a file. A path is relative to the workflow that names it.")
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise _refusal(f"{label} cannot be read: {error.strerror}.") from None
    if len(content) > most:
        raise _too_big(label, most)
    return content


def is_data_url(source: str) -> bool:
    return source[:5].lower() == "data:"


def require_no_url(source: str) -> None:
    if _OTHER_URL.match(source):
        raise _refusal("An attachment is a path or a data URL: other URLs are not fetched.")


def require_data_url(source: str) -> None:
    if not is_data_url(source):
        raise _refusal("This workflow may not read the disk, so an attachment must be a data URL.")


def require_files(label: str, files: Sequence[Path]) -> None:
    if not files:
        raise _refusal(f"{label} comes from data, so the workflow must list its folder under `files`.")


def _decode(url: str) -> bytes:
    if len(url) > 2 * MAX_BYTES:
        raise _too_big("An attached data URL")
    header = _DATA_URL.match(url)
    if not header:
        raise _refusal("An attached data URL must start like `data:image/png;base64,`.")
    encoded = "".join(unquote(url[header.end() :]).split())
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), altchars="-_", validate=True)
    except ValueError:
        raise _refusal("An attached data URL is not valid base64.") from None


def _allowed_path(source: str, label: str, folder: Path, files: Sequence[Path]) -> Path:
    require_files(label, files)
    roots = [Path(os.path.realpath(folder / root)) for root in files]
    try:
        meant = {Path(os.path.realpath(base / source)) for base in (folder, *roots, Path())}
    except (OSError, ValueError):
        meant = set()
    inside = [path for path in meant if any(map(path.is_relative_to, roots))]
    # After a loop of links, `realpath` leaves the rest of a path unresolved.
    found = [path for path in inside if os.path.isfile(path) and os.path.realpath(path) == str(path)]
    if len(found) > 1:
        raise _refusal(f"{label} could be {len(found)} different files under `files`. Give its full path.")
    if not found:
        # One message whether it is absent or out of bounds, so that data can't probe the disk.
        raise _refusal(f"{label} is not a file in a folder under `files`.")
    return found[0]


def _too_big(label: str, most: int = MAX_BYTES) -> ModelError:
    return _refusal(f"{label} is larger than the limit of {most // 1_000_000} MB.")


def _refusal(message: str) -> ModelError:
    return ModelError(message, "attachment")
