"""A short text that a regular expression matches."""

import re
import string
from re import _parser  # type: ignore[attr-defined]
from typing import Any

_CHARACTERS = f"a1A{string.ascii_letters}{string.digits} {string.punctuation}"
_CLASSES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_LONGEST = 1_000


def text_matching(pattern: str, repeats: int = 0) -> str:
    """Each repetition is taken `repeats` times, if it may be. Look-arounds are passed over, so check it."""
    try:
        return _text(_parser.parse(pattern), repeats)
    except (re.error, OverflowError, RecursionError):
        return ""


def _text(parts: Any, repeats: int) -> str:
    return "".join(_piece(kind.name, held, repeats) for kind, held in parts)[:_LONGEST]


def _piece(kind: str, held: Any, repeats: int) -> str:
    match kind:
        case "LITERAL":
            return chr(held)
        case "NOT_LITERAL" | "ANY":
            return "b" if held == ord("a") else "a"
        case "IN":
            is_negated = held[0][0].name == "NEGATE"
            own = [
                chr(one if part.name == "LITERAL" else one[0]) for part, one in held if _is_written(part.name)
            ]
            return next((one for one in (*own, *_CHARACTERS) if _is_in(one, held) != is_negated), "")
        case "BRANCH":
            return _text(held[1][0], repeats)
        case "SUBPATTERN":
            return _text(held[3], repeats)
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return _text(held[2], repeats) * min(max(held[0], repeats), held[1], _LONGEST)
    return ""


def _is_written(kind: str) -> bool:
    return kind in ("LITERAL", "RANGE")


def _is_in(character: str, members: Any) -> bool:
    for kind, held in members:
        if _is_written(kind.name):
            first, last = held if kind.name == "RANGE" else (held, held)
            if first <= ord(character) <= last:
                return True
        elif kind.name == "CATEGORY":
            is_member = bool(re.match(_CLASSES[held.name.rpartition("_")[2]], character))
            if is_member != ("_NOT_" in held.name):
                return True
    return False
