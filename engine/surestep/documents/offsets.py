"""Where each character of a YAML scalar stands in the file."""

import re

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
