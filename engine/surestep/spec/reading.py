"""The file of a `read` step, for a run and for a batch that asks whether it has changed."""

import os
from collections.abc import Iterator
from pathlib import Path

from surestep.errors import CallError, SurestepError
from surestep.spec.allowed_files import file_content
from surestep.spec.compiled import Bundle, ReadStep
from surestep.spec.data import is_data, is_workbook, parse_data, workbook_text
from surestep.spec.paths import relative_path
from surestep.spec.sandbox import NOT_GIVEN, is_closed
from surestep.spec.schema.shapes import root_slot
from surestep.text_files import UnreadableError, decode_text
from surestep.values import Json

MAX_BYTES = 10_000_000


def content_of(step: ReadStep, path: str, bundle: Bundle) -> bytes:
    if bundle.sandbox:
        for name in _names_meant(step, path.replace("\0", ""), bundle.base):
            if name in bundle.texts:
                return bundle.texts[name].encode(errors="replace")
        if is_closed(bundle.sandbox, "disk"):
            raise CallError(f"The path {path[:200]!r} {NOT_GIVEN}", "file")
    files = step.files if step.is_from_data else None
    try:
        return file_content(path, step.folder, files, MAX_BYTES)
    except UnreadableError as error:
        raise CallError(f"The path {path[:200]!r} {error.reason}", "file") from None


def _names_meant(step: ReadStep, path: str, base: str) -> Iterator[str]:
    """As on a disk, a path from data must lie under `files`, and may start there."""
    for start in (step.folder, *step.files) if step.is_from_data else (step.folder,):
        meant = Path(os.path.normpath(start / path))
        if not step.is_from_data or any(map(meant.is_relative_to, step.files)):
            yield relative_path(meant, base)


def read_file(step: ReadStep, path: str, bundle: Bundle) -> Json:
    content = content_of(step, path, bundle)
    try:
        if is_workbook(path):
            return parse_data(path, workbook_text(content, MAX_BYTES), step.output)
        text = decode_text(content, MAX_BYTES)
        return text if _is_text(step, path) else parse_data(path, text, step.output)
    except UnreadableError as error:
        subject = f"{path[:200]}:{error.line}: the file" if error.line else path[:200]
        raise CallError(f"{subject} {error.reason}", "file") from None
    except SurestepError as error:
        raise CallError(str(error), "file") from None


def _is_text(step: ReadStep, path: str) -> bool:
    """A step whose `output` is text takes any file as it is written."""
    wants_text = step.output is not None and root_slot(step.output).types == {"string"}
    return wants_text or not is_data(path)
