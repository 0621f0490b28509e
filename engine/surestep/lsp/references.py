"""Find references, of a step or a tool."""

from surestep.lsp.cursor import Cursor
from surestep.lsp.document import Span
from surestep.lsp.mentions import mentions_at, mentions_of


def references(cursor: Cursor, with_declaration: bool) -> list[Span]:
    cursor.project.search_again()
    found = set()
    for symbol in (each.symbol for each in mentions_at(cursor)):
        for each in mentions_of(cursor.project, symbol):
            if with_declaration or not symbol.defined.holds(each.span.path, each.span.start):
                found.add(each.span)
    return sorted(found)
