"""The differences between a label and a result that do not make it wrong."""

import json
import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Literal

from surestep.values import Json

_CHANGES_MEANING = ("<super>", "<sub>", "<fraction>")


def plain(value: Json, form: Literal["NFC", "NFD"] = "NFC") -> Json:
    """With all its text, keys too, in one Unicode form and without surrounding spaces."""
    normalize = partial(unicodedata.normalize, form)
    return _rewritten(value, lambda text: normalize(text).strip(), normalize)


def caseless(value: Json) -> Json:
    """As `plain`, and with one letter case, one width of letters and single spaces."""
    return _rewritten(plain(value), _fold, str)


def _fold(text: str) -> str:
    if not text.isascii():
        # NFKC alone would make 10² into 102.
        text = "".join(
            each
            if unicodedata.decomposition(each).startswith(_CHANGES_MEANING)
            else unicodedata.normalize("NFKD", each)
            for each in text
        )
    return " ".join(unicodedata.normalize("NFC", text.casefold()).split())


def _rewritten(value: Json, text: Callable[[str], str], key: Callable[[str], str]) -> Json:
    if isinstance(value, str):
        return text(value)
    if isinstance(value, list):
        return [_rewritten(item, text, key) for item in value]
    if isinstance(value, dict):
        return {key(name): _rewritten(member, text, key) for name, member in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def match_key(value: Json) -> str:
    """Equal for values that match exactly, so that they can be counted and looked up."""
    return json.dumps(plain(value), sort_keys=True)


def as_set(value: Json) -> dict[str, Json]:
    """A list's items, by their keys. Null has none, and any other value is its own only item."""
    items = [] if value is None else value if isinstance(value, list) else [value]
    return {match_key(item): item for item in items}


def member_at(value: Json, path: Sequence[str]) -> Json:
    for key in path:
        members = value if isinstance(value, dict) else {}
        alike = (member for name, member in members.items() if plain(name) == plain(key))
        value = members[key] if key in members else next(alike, None)
    return value


def same_moment(left: Json, right: Json) -> bool:
    try:
        return datetime.fromisoformat(left) == datetime.fromisoformat(right)
    except (TypeError, ValueError):
        return False
