"""Hover: a value's type, its description and why it may be absent; or what a key, step or tool is for."""

from collections.abc import Iterator

from jinja2 import nodes
from lsprotocol import types

from surestep.check.checked import Reading
from surestep.check.infer.missing_values import reason_for
from surestep.check.infer.syntax import label
from surestep.check.types import members
from surestep.check.types.atoms import Absent, Null, Object, Unknown
from surestep.check.types.lattice import union
from surestep.expr.filters import FILTERS, TESTS
from surestep.expr.tree import key_read
from surestep.lsp.cursor import Cursor
from surestep.lsp.describing import descriptions, field_text, signature, type_text
from surestep.lsp.document import Span
from surestep.lsp.mentions import mentions_at
from surestep.lsp.outline import keys_in
from surestep.values import dump_json

_MOST_FIELDS = 20


def hover(cursor: Cursor) -> types.Hover | None:
    readings, mentions = [each for _, each in cursor.readings()], mentions_at(cursor)
    about = [each.target.description or "" for each in mentions]
    if readings:
        span, paragraphs = Span.of(readings[0].source.locate(readings[0].node)), [*_value(readings), *about]
    elif mentions:
        symbol = mentions[0].symbol
        span, paragraphs = mentions[0].span, [f"The {symbol.kind} `{symbol.name}`.", *about]
    elif (place := cursor.place) and place.is_key and (schema := keys_in(place.schemas).get(place.node.text)):
        default = f"The default is `{dump_json(schema['default'])}`." if "default" in schema else ""
        span, paragraphs = place.span, [schema["description"], default]
    else:
        return None
    if not (text := "\n\n".join(filter(None, dict.fromkeys(paragraphs)))):
        return None
    content = types.MarkupContent(types.MarkupKind.Markdown, text)
    return types.Hover(content, cursor.document.range(span.start, span.end))


def _value(readings: list[Reading]) -> Iterator[str]:
    node = readings[0].node
    held = union(*(each.type_of(each.node) for each in readings))
    if isinstance(node, nodes.Filter | nodes.Test):
        yield f"`{signature((FILTERS if isinstance(node, nodes.Filter) else TESTS)[node.name])}`"
    # A key that nothing has is a slip, which its finding explains.
    if held.is_faulty or not held.narrowed(each for each in held if each != Absent()):
        return
    if held.without(Absent):
        yield f"{label(node, 'This')} is {type_text(held)}."
    for each in readings:
        read = key_read(each.node)
        yield from descriptions(each.type_of(read[0]), read[1]) if read else ()
    yield from descriptions(held)
    for gap in members.gaps(held):
        if why := reason_for(gap, node, readings[0].scope):
            verb = "may be" if held.without(Absent) else "is"
            yield f"It {verb} {'null' if isinstance(gap, Null) else 'absent'}, because {why}."
    yield from (f"No more is known, because {each.cause}." for each in held.each(Unknown))
    keys, whole = members.keys_of(held), held.only(Object)
    fields = ((key, members.field(whole, key)) for key in keys[:_MOST_FIELDS])
    lines = [f"- `{key}`: {field_text(each)}" for key, each in fields]
    yield "\n".join(lines + [f"- and {len(keys) - len(lines)} more"] * (len(keys) > len(lines)))
