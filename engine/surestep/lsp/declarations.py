"""Where a workflow and its libraries declare their names, which the compiled form does not keep."""

import os
from collections.abc import Iterator

from surestep.check import CheckedProgram
from surestep.documents.parsing import parse_document
from surestep.lsp.document import Span
from surestep.lsp.outline import Place, places
from surestep.lsp.project import Project
from surestep.spec.format import Library, Workflow
from surestep.spec.keys import Keys


def places_in(project: Project, path: str, kind: type[Keys]) -> list[Place]:
    root = parse_document(project.document(path).text, path).root
    return list(places(root, kind)) if root else []


def path_from(file: str, written: str) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(file), written))


def declaring_places(project: Project, checked: CheckedProgram, workflow: str) -> Iterator[Place]:
    """In the workflow, and then in its libraries."""
    yield from places_in(project, workflow, Workflow)
    for library in checked.libraries.get(workflow, ()):
        yield from places_in(project, library, Library)


def declaration(
    project: Project, checked: CheckedProgram, workflow: str, table: str, name: str
) -> list[Span]:
    """The one that holds, if there is any: such as of the var `limit`."""
    found = declaring_places(project, checked, workflow)
    return [each.span for each in found if each.is_key and each.path == (table, name)][:1]
