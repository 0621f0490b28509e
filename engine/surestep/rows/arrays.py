"""The items of a JSON array, one at a time, so that its length does not matter and a bad one is a bad row."""

import re
from collections.abc import Callable, Iterator
from typing import NoReturn, TextIO

from surestep.rows.lines import MAX_ROW_LENGTH, Line

_TOKEN = re.compile(r'\\.?|["\[\]{},\n]|[^\\"\[\]{},\n]+')


def array_items(file: TextIO, refuse: Callable[[str], NoReturn]) -> Iterator[Line]:
    """The text of each, with the line where it starts. Of one past the limit, only enough to show that."""
    line = start = 1
    depth = length = 0
    in_text = is_closed = False
    parts: list[str] = []
    for token in _tokens(file):
        line += token == "\n"
        if in_text and token == "\n":
            refuse(f"is not a JSON array: a quote on line {line - 1} is not closed.")
        if not parts and token.isspace():
            continue
        if is_closed:
            refuse(f"has more text on line {line}, after the end of its JSON array.")
        if token == '"':
            in_text = not in_text
        elif not in_text:
            depth += (token in "[{") - (token in "]}")
            is_closed = depth == 0
            if is_closed or (depth == 1 and token in ",["):
                if parts:
                    yield Line(start, "".join(parts))
                parts, length = [], 0
                continue
        if not parts:
            start = line
        if length <= MAX_ROW_LENGTH:
            parts.append(token)
            length += len(token)
    if not is_closed:
        refuse(f"ends before its JSON array does. The last row starts on line {start}.")


def _tokens(file: TextIO) -> Iterator[str]:
    rest = ""
    while piece := file.read(1 << 16):
        tokens = _TOKEN.findall(rest + piece)
        # What a backslash escapes may be in the next piece.
        rest = tokens.pop() if tokens[-1] == "\\" else ""
        yield from tokens
