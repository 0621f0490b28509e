"""What a YAML scalar means, and where each of its characters stands in the file."""

import math
import re

from surestep.values import Json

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

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*")
_BLANKS = " \t\n"
_VISIBLE = re.compile(r"(?P<visible>[^ \t\n])")
_VISIBLE_BY_STYLE = {
    "'": re.compile(r"(?P<visible>''|[^ \t\n])"),
    '"': re.compile(
        r"""\\(?:[nt \t\n]|(?:x|u00|U000000)(?:09|0[aA]|20))
          | (?P<visible>\\u[dD][89abAB]..\\u....|\\x..|\\u....|\\U........|\\.|[^ \t\n])""",
        re.VERBOSE,
    ),
}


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


def file_offsets(file_text: str, start: int, end: int, style: str, text: str) -> list[int]:
    """The offset in the file of each character of a scalar's text, and of its end.

    Folding and indentation change only blanks, so the visible characters pair up in order.
    """
    properties = _PROPERTIES.match(file_text, start, end)
    cursor = properties.end() if properties else start
    if style in ("|", ">"):
        cursor = file_text.find("\n", cursor, end) + 1 or cursor
    elif style:
        cursor += 1
    tokens = _VISIBLE_BY_STYLE.get(style, _VISIBLE).finditer(file_text, cursor, end)
    visible = (token for token in tokens if token["visible"])
    offsets = []
    for character in text:
        if character in _BLANKS:
            offsets.append(cursor)
            if cursor < end and file_text[cursor] in " \t":
                cursor += 1
        elif token := next(visible, None):
            offsets.append(token.start())
            cursor = token.end()
        else:
            offsets.append(cursor)
    return [*offsets, cursor]
