"""Closes what is half typed, so that the ordinary parsers can say where the cursor is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from surestep.documents.nodes import Node
from surestep.documents.parsing import parse_document
from surestep.expr.lexer import TAG_START
from surestep.lsp.outline import Place, places
from surestep.spec.keys import Keys

MARK = "__cursor__"
"""Stands at the cursor. It is a name in YAML and in expressions alike."""

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_PIECE = re.compile(r"""(?<![\w'])'(?:[^']|'')*'|"(?:[^"\\]|\\.)*"|(?<!\w)['"]|[(\[{}\])]""")
_BLOCK = re.compile(r"\{%[-+]?\s*(?:(if|for)\b|(set)\s+\w+\s*[-+]?%|(end)(?:if|for|set))")
_CHAIN = re.compile(r"""(?:[^\W\d]\w*(?:\.\w+|\[[^\[\]]*\])*(?:\.|\[['"][\w -]*)?)?\Z""")
_BARE_TEMPLATE = re.compile(r"""(?:: +|- +)([^"':#]*\{[{%].*)\Z""")
_MOST_FAULTY_LINES = 5


class Draft(NamedTuple):
    text: str
    root: Node
    place: Place
    """Of the scalar that has the mark."""


def yaml_draft(path: str, text: str, offset: int, kind: type[Keys]) -> Draft | None:
    """None in a comment, and where nothing makes the file parse."""
    before, after = text[:offset], text[offset:]
    rest, newline, below = after.partition("\n")
    line = before[before.rfind("\n") + 1 :]
    heads = [before + MARK + rest, f"{before}{MARK}: {rest}", before + MARK + closers(line)]
    if bare := _BARE_TEMPLATE.search(line):
        start = before[: len(before) - len(bare[1])]
        quoted = bare[1].replace("'", "''")
        heads.append(f"{start}'{quoted}{MARK}'{closers(line[: bare.start(1)])}")
    drafts = [(head + newline + below, 0) for head in heads]
    drafts += [(head + newline + below, _MOST_FAULTY_LINES) for head in heads]
    drafts += [(head, _MOST_FAULTY_LINES) for head in (*heads, before + MARK + closers(before))]
    for draft, spare_lines in drafts:
        if found := _parsed(path, draft, kind, spare_lines):
            return found
    return None


def _parsed(path: str, text: str, kind: type[Keys], spare_lines: int) -> Draft | None:
    """Leaves out as many other lines at which the parser stops."""
    document = parse_document(text, path)
    if document.root:
        marked = (each for each in places(document.root, kind) if MARK in each.node.text)
        return next((Draft(text, document.root, place) for place in marked), None)
    lines, faulty = text.split("\n"), document.diagnostics[-1].line - 1
    if not spare_lines or MARK in lines[faulty]:
        return None
    return _parsed(path, "\n".join(lines[:faulty] + lines[faulty + 1 :]), kind, spare_lines - 1)


def closers(text: str) -> str:
    """The quote and the brackets that it leaves open."""
    pending = ""
    for piece in _PIECE.findall(text):
        if piece in ("'", '"'):
            return str(piece) + pending
        if piece in _CLOSERS:
            pending = _CLOSERS[piece] + pending
        elif piece in _CLOSERS.values():
            pending = pending[1:]
    return pending


def open_tag(template: str) -> re.Match[str] | None:
    """The `{{` or `{%` within which a text ends."""
    last = None
    for last in TAG_START.finditer(template):  # noqa: B007
        pass
    if last is None or last[1] == "#":
        return None
    return None if ("}}" if last[1] == "{" else "%}") in template[last.end() :] else last


def closed_sources(typed: str, tag: re.Match[str] | None) -> Iterator[str]:
    """Whole templates, or with no tag expressions, that end at the cursor. Each keeps less of it."""
    code = typed[tag.end() :] if tag else typed
    chain = _CHAIN.search(code[-500:])
    whole, last_read = (each + MARK + closers(each) for each in (code, chain[0] if chain else ""))
    if tag is None:
        yield from (whole, last_read)
        return
    before, own = typed[: tag.start()], f"{tag[0]}{whole} {'}}' if tag[1] == '{' else '%}'}"
    for template in (before + own, f"{before}{{{{ {last_read} }}}}", f"{{{{ {last_read} }}}}"):
        blocks: list[str] = []
        for opens, captures, _ in _BLOCK.findall(template):
            blocks = [opens or captures, *blocks] if opens or captures else blocks[1:]
        yield template + "".join(f"{{% end{block} %}}" for block in blocks)
