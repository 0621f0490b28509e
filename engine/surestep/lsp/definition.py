"""Go to definition: of a step, a tool, a var, a field, or the file at a path."""

import os
import re
from collections.abc import Iterator, Sequence

from surestep.check import CheckedProgram
from surestep.check.checked import Reading
from surestep.check.infer.syntax import chain_of
from surestep.documents.nodes import MappingNode, Node
from surestep.expr import ObjectValue
from surestep.expr.tree import key_read
from surestep.lsp.cursor import Cursor
from surestep.lsp.declarations import declaration, path_from
from surestep.lsp.describing import shapes_of
from surestep.lsp.document import Span
from surestep.lsp.mentions import mentions_at
from surestep.spec.compiled import Goto, SetStep, Step

_INCLUDE = re.compile(r"""\{%[-+]?\s*include\s+\\?["']([^"'\\\n]+)""")
_TABLES = {"var": "vars", "profile": "profiles"}


def definitions(cursor: Cursor) -> list[Span]:
    found = [each.symbol.defined for each in mentions_at(cursor)] or [*_files(cursor), *_declared(cursor)]
    for checked, reading in () if found else cursor.readings():
        found += _read(cursor, checked, reading)
    return list(dict.fromkeys(found))


def _files(cursor: Cursor) -> Iterator[Span]:
    place, document = cursor.place, cursor.document
    written = [place.node.text] if place and place.role == "path" else []
    if cursor.workflows:
        written += (
            tag[1] for tag in _INCLUDE.finditer(document.text) if tag.start() <= cursor.offset <= tag.end()
        )
    for each in written:
        file, _, function = each.rpartition(":") if ".py:" in each else (each.partition("#")[0], "", "")
        path = path_from(document.path, file)
        if os.path.isfile(path) or path in cursor.project.buffers:
            text = cursor.project.document(path).text if function else ""
            defined = re.search(rf"^(?:async )?def ({re.escape(function)})\b", text, re.MULTILINE)
            yield Span(path, *defined.span(1)) if defined else Span(path)


def _declared(cursor: Cursor) -> Iterator[Span]:
    if (place := cursor.place) and (table := _TABLES.get(place.role or "")):
        for workflow, checked in cursor.workflows.items():
            yield from declaration(cursor.project, checked, workflow, table, place.node.text)


def _read(cursor: Cursor, checked: CheckedProgram, reading: Reading) -> Iterator[Span]:
    if (program := checked.program) is None:
        return
    step = reading.scope.step
    match chain_of(reading.node):
        case ("vars" | "data" as table, (name,)):
            yield from declaration(cursor.project, checked, program.bundle.root, table, name)
        case ("state", (key,)):
            for other in program.flow.steps.values():
                for way in other.ways_out:
                    match way.action:
                        case Goto(step=target, state=ObjectValue(key_positions=keys)) if key in keys:
                            yield from [Span.of(keys[key])] if target == step else ()
        case ("steps", (name, "output", *keys)) if found := _set_key(program.flow.steps.get(name), keys):
            yield found
        case ("output", keys) if found := _set_key(program.flow.steps.get(step or ""), keys):
            yield found
        case _ if read := key_read(reading.node):
            for shape in shapes_of(reading.type_of(read[0])):
                for root in program.schema_files.get(shape.schema, {}).values():
                    yield from _property(root, [each.get("properties") for each in shape.nodes], read[1])
        case _:
            for shape in shapes_of(reading.type_of(reading.node)):
                roots = list(program.schema_files.get(shape.schema, {}).values())
                yield from (Span(root.file.name, root.start, root.start) for root in roots[:1])


def _set_key(step: Step | None, keys: Sequence[str]) -> Span | None:
    """Where a `set` step writes a field that no schema describes."""
    if not isinstance(step, SetStep) or step.output or step.each:
        return None
    value, found = step.value, None
    for key in keys:
        if not isinstance(value, ObjectValue) or key not in value.members:
            return None
        found, value = Span.of(value.key_positions[key]), value.members[key]
    return found


def _property(root: Node, tables: list[dict[str, object] | None], key: str) -> Iterator[Span]:
    """A compiled schema is a rewritten copy, so its `properties` are known again by their keys."""
    for node in root.walk():
        written = node.members.get("properties") if isinstance(node, MappingNode) else None
        keys = written.keys if isinstance(written, MappingNode) else {}
        if key in keys and any(table and table.keys() == keys.keys() for table in tables):
            yield Span.of(keys[key].source.locate(0, len(key)))
