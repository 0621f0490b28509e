"""Quick fixes: the changes that `validate --fix` would make."""

from collections.abc import Iterator

from lsprotocol import types

from surestep.check.fixes import try_fix
from surestep.diagnostics import merged
from surestep.lsp.document import Document
from surestep.lsp.findings import for_editor
from surestep.lsp.project import Project


def quick_fixes(
    project: Project, document: Document, uri: str, asked: types.Range
) -> Iterator[types.CodeAction]:
    """Those on the lines that are asked for, since few editors put the cursor on the slip itself."""
    path = document.path
    findings = merged(
        found
        for unit in project.units(project.near_buffers())
        for found in unit.diagnostics
        if found.file == path and found.fix and asked.start.line < found.fix.line <= asked.end.line + 1
    )
    readers = project.readers(path) if findings else {}
    for fix, found in {found.fix: found for found in findings}.items():
        if fix and (fixed := try_fix(found, document.text, readers, project.buffers)):
            yield types.CodeAction(
                title=f"Change `{fixed.written}` to `{fix.text}`",
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[for_editor(project, document, found)],
                is_preferred=True,
                edit=types.WorkspaceEdit({uri: [types.TextEdit(document.range_of(fix), fix.text)]}),
            )
