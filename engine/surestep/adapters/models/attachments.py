"""An attachment as a provider takes it: a checked data URL."""

import base64
from collections.abc import Sequence
from pathlib import Path

from surestep.model import Attachment
from surestep.spec.attachments import load_attachment


def resolve_attachment(attachment: Attachment, folder: Path, files: Sequence[Path]) -> Attachment:
    """`folder` is that of the workflow file. A path that came from data must lie in one of `files`."""
    media_type, content = load_attachment(attachment.source, folder, files if attachment.from_data else None)
    return Attachment(f"data:{media_type};base64,{base64.b64encode(content).decode()}")
