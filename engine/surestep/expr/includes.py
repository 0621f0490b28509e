"""`{% include %}`: one tree and one text out of several, so that all who read a template see the whole."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from jinja2 import nodes

from surestep.expr.errors import Fault
from surestep.expr.lexer import TOKEN
from surestep.expr.limits import MAX_TEXT, MAX_TOKENS, MAX_TREE_DEPTH
from surestep.expr.tree import children
from surestep.position import Position, Source

Tree = TypeVar("Tree", bound=nodes.Node)

_LINE_END = re.compile(r"(?<![-+]%\})[ \t]*\r?\n")
_TOO_LARGE = (
    f"With what it includes, this template has more than {MAX_TOKENS:,} parts or {MAX_TEXT:,} characters, "
    "which is the limit. A file counts each time that it is included."
)
_TOO_DEEP = "With what it includes, this template is nested too deeply. Use fewer levels of includes."


class Parsed(NamedTuple):
    source: Source
    tree: nodes.Template


class _Piece(NamedTuple):
    """A stretch of one source, within the whole text."""

    at: int
    source: Source
    start: int
    end: int
    included_at: Position | None = None


def expand(own: Parsed, tags: Sequence[nodes.Include], included: Mapping[str, Parsed]) -> Parsed:
    """Each tag gives way to its file's text, and to a `Scope` that holds a copy of its tree."""
    text, pieces, scopes = own.source.text, [], {}
    at = done = size = 0
    for tag in tags:
        other, start, end = included[path_in(tag)], *_extent(tag, text)
        pieces.append(_Piece(at, own.source, done, start))
        at += start - done
        parts, depth = _measure(other.tree)
        size += parts
        if size > MAX_TOKENS or at + len(other.source.text) > MAX_TEXT:
            raise Fault(_TOO_LARGE, tag.template)
        if depth > MAX_TREE_DEPTH:
            raise Fault(_TOO_DEEP, tag.template)
        body = _moved(other.tree, [_Piece(at, other.source, 0, 0)], {}).body
        # A tag that is alone on its line takes the line's end with it.
        is_a_line = _LINE_END.match(text, end) and not text[text.rfind("\n", 0, start) + 1 : start].strip()
        if not is_a_line:
            _drop_final_newline(body)
        elif _ends_within_a_line(other):
            body.append(nodes.Output([nodes.TemplateData("\n", lineno=at)], lineno=at))
        scopes[id(tag)] = nodes.Scope(body, lineno=at)
        length = len(other.source.text.removesuffix("\n"))
        pieces.append(_Piece(at, other.source, 0, length, own.source.locate(start, end)))
        at, done = at + length, end
    pieces.append(_Piece(at, own.source, done, len(text)))
    return Parsed(_joined(pieces), _moved(own.tree, pieces[::2], scopes))


def path_in(tag: nodes.Include) -> str:
    assert isinstance(tag.template, nodes.Const)
    return str(tag.template.value)


def _extent(tag: nodes.Include, text: str) -> tuple[int, int]:
    path = TOKEN.match(text, tag.template.lineno)
    assert path is not None
    return text.rindex("{%", 0, tag.lineno), text.index("%}", path.end()) + 2


def _measure(tree: nodes.Node) -> tuple[int, int]:
    """How many nodes it has, and in how many levels."""
    level, size, depth = [tree], 0, 0
    while level:
        size, depth = size + len(level), depth + 1
        level = [child for node in level for child in children(node)]
    return size, depth


def _moved(tree: Tree, pieces: Sequence[_Piece], scopes: Mapping[int, nodes.Scope]) -> Tree:
    """A copy whose offsets are those of the whole text."""
    starts = [piece.start for piece in pieces]

    def copy(part: object) -> object:
        if isinstance(part, list):
            return list(map(copy, part))
        if not isinstance(part, nodes.Node):
            return part
        if id(part) in scopes:
            return scopes[id(part)]
        offset = part.lineno
        if offset is not None:
            piece = pieces[bisect_right(starts, offset) - 1]
            offset += piece.at - piece.start
        return type(part)(*(copy(getattr(part, field)) for field in part.fields), lineno=offset)

    return copy(tree)  # type: ignore[return-value]


def _drop_final_newline(body: Sequence[nodes.Node]) -> None:
    """It ends the file, as an editor has it, and is no part of the text."""
    match body:
        case [*_, nodes.Output(nodes=[*_, nodes.TemplateData() as last])] if last.data:
            last.data = last.data.removesuffix("\n")
        case [*_, nodes.Scope(body=inner)]:
            _drop_final_newline(inner)
        case [*before, nodes.Output(nodes=[nodes.TemplateData()])]:
            _drop_final_newline(before)


def _ends_within_a_line(included: Parsed) -> bool:
    last_line = included.source.text.rpartition("\n")[2].strip()
    return bool(last_line) and not re.fullmatch(r"\{[%#][^{}]*[%#]\}", last_line)


def _joined(pieces: Sequence[_Piece]) -> Source:
    starts = [piece.at for piece in pieces]

    def locate(start: int, end: int = 0) -> Position:
        piece = pieces[max(bisect_right(starts, start) - 1, 0)]
        shift = piece.start - piece.at
        found = piece.source.locate(start + shift, max(min(end + shift, piece.end), 0))
        if piece.included_at is None:
            return found
        return replace(found, included_at=(*found.included_at, piece.included_at))

    return Source("".join(piece.source.text[piece.start : piece.end] for piece in pieces), locate)
