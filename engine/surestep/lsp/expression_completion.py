"""Completion within an expression: names, fields, filters, tests and the values of an enum."""

import re
from collections.abc import Callable, Iterator

from jinja2 import nodes
from lsprotocol.types import CompletionItemKind as Kind

from surestep.check.checked import Reading
from surestep.check.infer.names import CONFIDENCE
from surestep.check.infer.reads import may_read_confidence
from surestep.check.infer.syntax import comparisons_in
from surestep.check.types import members
from surestep.check.types.atoms import NEVER, Type, Word
from surestep.check.types.lattice import union
from surestep.expr.filters import FILTERS, FUNCTIONS, TESTS
from surestep.expr.tree import walk
from surestep.lsp.cursor import Cursor
from surestep.lsp.describing import descriptions, signature, type_text
from surestep.lsp.drafts import MARK, closed_sources, closers
from surestep.lsp.suggestions import Suggestion, fields, paths
from surestep.position import TextFile

_STATEMENTS = ("if", "elif", "else", "endif", "for", "endfor", "set", "endset", "include", "raw", "endraw")
_BY_ATTRIBUTE = ("selectattr", "rejectattr", "groupby")


def in_expression(
    cursor: Cursor, typed: str, tag: re.Match[str] | None, in_file: Callable[[str], str], quote: str = "'"
) -> Iterator[Suggestion]:
    """`typed` is the source up to the cursor. `in_file` gives the file with another source in its place."""
    code = typed[tag.end() :] if tag else typed
    word = re.split(r"\W", code)[-1]
    lead = code.removesuffix(word)
    is_quoted = closers(code).startswith(("'", '"'))
    if included := tag and re.fullmatch(r"""\s*include\s+["'](.*)""", code):
        yield from paths(cursor.document.path, included[1]) if is_quoted else ()
    elif tag and tag[1] == "%" and not lead.strip():
        yield from (Suggestion(name, Kind.Keyword, word) for name in _STATEMENTS)
    elif not is_quoted and (applied := re.search(r"(\|\s*|\bis(?:\s+not)?\s+)\Z", lead)):
        known = FILTERS if applied[0].startswith("|") else TESTS
        names = sorted(filter(str.isidentifier, known))
        yield from (Suggestion(name, Kind.Function, word, signature(known[name])) for name in names)
    else:
        for source in closed_sources(typed, tag):
            if readings := _readings(cursor, in_file(source)):
                yield from _at_mark(readings, word, quote)
                return


def _readings(cursor: Cursor, text: str) -> list[Reading]:
    path, found = cursor.document.path, []
    position = TextFile(path, text).locate(text.index(MARK) + 1)
    for workflow in cursor.workflows or ([path] if cursor.kind else []):
        checked = cursor.project.check_with(workflow, {path: text})
        found += next(filter(None, (each.readings_at(position) for each in (checked, *checked.variants))), [])
    return found


def _at_mark(readings: list[Reading], word: str, quote: str) -> Iterator[Suggestion]:
    def joined(part: Callable[[Reading], Type]) -> Type:
        return union(*map(part, readings))

    def confidence(owner: nodes.Node | None) -> Iterator[Suggestion]:
        if all(may_read_confidence(each.scope, owner) for each in readings):
            yield Suggestion(
                "confidence", Kind.Field if owner else Kind.Variable, word, type_text(CONFIDENCE)
            )

    match readings[0].node:
        case nodes.Getattr(node=owner):
            for field in fields(joined(_owner), word):
                # After a dot, `hand-over` would be a subtraction.
                subscript = field._replace(typed=f".{word}", text=f"[{quote}{field.label}{quote}]")
                yield field if field.label.isidentifier() else subscript
            yield from confidence(owner)
        case nodes.Getitem(arg=nodes.Const(value=str(key))):
            yield from fields(joined(_owner), key.partition(MARK)[0])
        case nodes.Const(value=str(text)):
            begun = text.partition(MARK)[0]
            yield from fields(joined(_items_filtered), begun)
            yield from (
                Suggestion(each.value, Kind.EnumMember, begun) for each in joined(_compared).each(Word)
            )
        case nodes.Name():
            for each in joined(_compared).each(Word):
                yield Suggestion(each.value, Kind.EnumMember, word, text=f"{quote}{each.value}{quote}")
            for name in readings[0].scope.names():
                types = [each.scope.look_up(name) for each in readings]
                if None not in types:
                    held = union(*filter(None, types))
                    yield Suggestion(name, Kind.Variable, word, type_text(held), next(descriptions(held), ""))
            yield from confidence(None)
            yield from (
                Suggestion(name, Kind.Function, word, signature(each)) for name, each in FUNCTIONS.items()
            )


def _owner(reading: Reading) -> Type:
    node = reading.node
    return reading.type_of(node.node) if isinstance(node, nodes.Getattr | nodes.Getitem) else NEVER


def _around(reading: Reading) -> list[nodes.Node]:
    return walk(reading.source.ast) if reading.source.ast else []


def _compared(reading: Reading) -> Type:
    """What is on the other side of `==`, or before `in [...]`."""
    for left, _, right in (each for node in _around(reading) for each in comparisons_in(node)):
        if any(each is reading.node for each in (right, *getattr(right, "items", ()))):
            return reading.type_of(left).declared
    return NEVER


def _items_filtered(reading: Reading) -> Type:
    """The items of which `map(attribute='…')` and its kin name a field."""
    for node in _around(reading):
        if isinstance(node, nodes.Filter) and node.node:
            named = [each.value for each in node.kwargs if each.key == "attribute"]
            if any(each is reading.node for each in (*named, *node.args[: node.name in _BY_ATTRIBUTE])):
                return members.items_of(reading.type_of(node.node))
    return NEVER
