"""Renames a step wherever it is named, or says what that would break."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby

from surestep.check import check_file
from surestep.documents.parsing import YAML_SUFFIXES, parse_document
from surestep.errors import UsageError
from surestep.lsp.cursor import Cursor
from surestep.lsp.declarations import places_in
from surestep.lsp.document import Span
from surestep.lsp.mentions import Mention, Symbol, mentions_at, mentions_in, mentions_of
from surestep.lsp.project import Project
from surestep.lsp.units import Unit, check_unit
from surestep.spec.compiled import Flow, Step
from surestep.spec.format import Workflow
from surestep.wording import listed

Edits = dict[Span, str]

_HIDING = ("syntax", "format", "missing-file")
"""After these a part of the workflow may be unread."""


def renamed_at(cursor: Cursor) -> Mention | None:
    found = [each for each in mentions_at(cursor) if isinstance(each.target, Step)]
    if len(found) > 1:
        files = listed(sorted(each.symbol.defined.path for each in found), "and")
        raise UsageError(
            f"This names a step in each of {files}. Give each workflow its own copy of this file."
        )
    return found[0] if found else None


def rename(cursor: Cursor, name: str) -> Edits:
    """Raises `UsageError` to refuse."""
    project = cursor.project
    project.search_again()
    if (mention := renamed_at(cursor)) is None:
        raise UsageError("Only a step can be renamed, in a file that parses. Put the cursor on its name.")
    symbol = mention.symbol
    if name == symbol.name:
        return {}
    mentions = mentions_of(project, symbol)
    spans = {each.span for each in mentions}
    paths = {span.path for span in spans}
    flow = _readable_flow(project, symbol, paths)
    if symbol.name not in flow.steps or Span.of(flow.steps[symbol.name].position) != symbol.defined:
        raise UsageError(f"`{symbol.name}` is a branch. Only a step can be renamed.")
    if not re.fullmatch(r"[\w-]+", name):
        raise UsageError(f"`{name}` can't name a step: use only letters, digits, `_` and `-`.")
    if name in flow.steps:
        raise UsageError(f"There is a step `{name}` already, on line {flow.steps[name].position.line}.")
    touched = [unit for unit in project.units() if not unit.paths.isdisjoint(paths)]
    for other in (each for unit in touched for each in mentions_in(project, unit)):
        if other.span in spans and other.symbol != symbol:
            raise UsageError(
                f"{other.span.path} is shared with {other.symbol.defined.path}, which has its own step "
                f"`{symbol.name}`. Give each workflow its own copy of that file first."
            )
    edits = dict(_edit(project, each, name) for each in mentions)
    for path in paths:
        if path.lower().endswith(YAML_SUFFIXES):
            _add_quotes(project, path, edits)
    texts = {**project.buffers, **dict(_edited(project, edits))}
    for unit in touched:
        _require_no_worse(unit, texts)
    return edits


def _readable_flow(project: Project, symbol: Symbol, touched: set[str]) -> Flow:
    """A name can't be found in what does not parse, so no such file may name one of those that change."""
    unit = project.unit(symbol.defined.path, Workflow)
    assert unit and unit.checked and unit.checked.program
    faults = [found for found in unit.diagnostics if found.code in _HIDING]
    for other in project.units():
        if not (other.checked and other.checked.program):
            text = project.document(other.path).text
            if symbol.name in text and any(os.path.basename(path) in text for path in touched):
                faults += (found for found in other.diagnostics if found.code == "syntax")
    for found in faults:
        raise UsageError(
            f"First mend {found.position}, which may hide a use of `{symbol.name}`: {found.message}"
        )
    return unit.checked.program.flow


def _edit(project: Project, mention: Mention, name: str) -> tuple[Span, str]:
    span = mention.span
    if mention.dot is None or name.isidentifier():
        return span, name
    scalars = (each.node for each in places_in(project, span.path, Workflow))
    is_yaml = span.path.lower().endswith(YAML_SUFFIXES)
    is_in_quotes = is_yaml and any(
        each.style == "'" and each.start < span.start < each.end for each in scalars
    )
    quote = '"' if is_in_quotes else "'"
    return Span(span.path, mention.dot.start, span.end), f"[{quote}{name}{quote}]"


def _add_quotes(project: Project, path: str, edits: Edits) -> None:
    """Where YAML would misread a plain scalar after its edits: `007`, or `steps['a-b']` inside `{ }`."""
    text, spans = project.document(path).text, [span for span in edits if span.path == path]
    # By node, since an alias brings its anchor's a second time.
    plain = {each.node: each for each in places_in(project, path, Workflow) if not each.node.style}
    for node, place in plain.items():
        own = {span: edits[span] for span in spans if node.start <= span.start < node.end}
        if not own or place.is_key:
            continue
        whole, changed = place.span, _applied(text, own)
        written = changed[whole.start : whole.end + len(changed) - len(text)]
        # Only a bracket depends on what is around it, and a test file may have thousands of names.
        document = parse_document(changed if "[" in written else written, path)
        if document.diagnostics or not (document.root and isinstance(document.root.value, str | dict)):
            for span in own:
                del edits[span]
            edits[whole] = '"' + written.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _edited(project: Project, edits: Edits) -> Iterator[tuple[str, str]]:
    for path, spans in groupby(sorted(edits), lambda span: span.path):
        yield path, _applied(project.document(path).text, {span: edits[span] for span in spans})


def _applied(text: str, edits: Edits) -> str:
    for span in sorted(edits, reverse=True):
        text = text[: span.start] + edits[span] + text[span.end :]
    return text


def _require_no_worse(before: Unit, texts: Mapping[str, str]) -> None:
    after = check_unit(before.path, before.kind, texts, lambda path: check_file(path, texts))
    known = Counter((found.file, found.line, found.code) for found in before.diagnostics)
    for found in after.diagnostics:
        known[found.file, found.line, found.code] -= 1
        if known[found.file, found.line, found.code] < 0:
            raise UsageError(f"That would break {before.path}, at {found.position}: {found.message}")
