"""What a YAML scalar or tag means."""

import math
import re

from surestep.values import Json

CORE_TAG = "tag:yaml.org,2002:"
TAG_TYPES = {
    "null": type(None),
    "bool": bool,
    "int": int,
    "float": float,
    "str": str,
    "seq": list,
    "map": dict,
}

_WORDS: dict[str, Json] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"""(?P<decimal>[-+]?[0-9]+)
      | (?P<based>0o[0-7]+|0x[0-9a-fA-F]+)
      | (?P<real>[-+]?(?:\.[0-9]+|[0-9]++(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)
      | [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN)""",
    re.VERBOSE,
)
_MAX_NUMBER_LENGTH = 800


def plain_value(text: str) -> Json:
    """By the YAML 1.2 core schema. Raises ValueError for a number that JSON cannot hold."""
    if text in _WORDS:
        return _WORDS[text]
    number = _NUMBER.fullmatch(text)
    if number is None:
        return text
    if len(text) > _MAX_NUMBER_LENGTH:
        raise ValueError(f"A number may have at most {_MAX_NUMBER_LENGTH} characters.")
    if number["decimal"] or number["based"]:
        return int(text, 10 if number["decimal"] else 0)
    if number["real"] and math.isfinite(float(text)):
        return float(text)
    raise ValueError(f"`{text}` is not a finite number, so JSON cannot hold it.")
