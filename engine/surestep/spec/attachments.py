"""Images and PDFs: from a path or a data URL to checked content, for the checker and for a run."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from surestep.errors import ModelError
from surestep.spec.allowed_files import file_content, too_large
from surestep.text_files import UnreadableError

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
        try:
            content = file_content(source, folder, files, MAX_BYTES)
        except UnreadableError as error:
            raise _refusal(f"{label} {error.reason}") from None
    if len(content) > MAX_BYTES:
        raise _refusal(f"{label} {too_large(MAX_BYTES)}")
    for media_type, signature in _SIGNATURES.items():
        if signature.match(content):
            return media_type, content
    raise _refusal(
        f"{label} is not a PNG, JPEG, GIF or WebP image, or a PDF. Text belongs in the prompt or the input."
    )


def is_data_url(source: str) -> bool:
    return source[:5].lower() == "data:"


def require_no_url(source: str) -> None:
    if _OTHER_URL.match(source):
        raise _refusal("An attachment is a path or a data URL: other URLs are not fetched.")


def require_data_url(source: str) -> None:
    if not is_data_url(source):
        raise _refusal("This workflow may not read the disk, so an attachment must be a data URL.")


def _decode(url: str) -> bytes:
    if len(url) > 2 * MAX_BYTES:
        raise _refusal(f"An attached data URL {too_large(MAX_BYTES)}")
    header = _DATA_URL.match(url)
    if not header:
        raise _refusal("An attached data URL must start like `data:image/png;base64,`.")
    encoded = "".join(unquote(url[header.end() :]).split())
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), altchars="-_", validate=True)
    except ValueError:
        raise _refusal("An attached data URL is not valid base64.") from None


def _refusal(message: str) -> ModelError:
    return ModelError(message, "attachment")
