"""The differences between a label and a result that do not make it wrong."""

import unicodedata
from datetime import datetime
from typing import Literal

from surestep.values import Json


def plain(value: Json, form: Literal["NFC", "NFD"] = "NFC") -> Json:
    """With all its text, keys too, in one Unicode form and without surrounding spaces."""
    if isinstance(value, str):
        return unicodedata.normalize(form, value).strip()
    if isinstance(value, list):
        return [plain(item, form) for item in value]
    if isinstance(value, dict):
        return {unicodedata.normalize(form, key): plain(member, form) for key, member in value.items()}
    return value


def same_moment(left: Json, right: Json) -> bool:
    try:
        return datetime.fromisoformat(left) == datetime.fromisoformat(right)
    except (TypeError, ValueError):
        return False
