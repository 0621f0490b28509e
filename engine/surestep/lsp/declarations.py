"""Where a workflow and its libraries declare their names, which the compiled form does not keep."""

import os
from collections.abc import Iterator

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


def declaring_files(project: Project, workflow: str) -> dict[str, list[Place]]:
    """The workflow, and then the libraries that it uses, directly or not."""
    found: dict[str, list[Place]] = {}
    pending = [workflow]
    for path in pending:
        if path not in found:
            found[path] = places_in(project, path, Workflow if path == workflow else Library)
            used = (each for each in found[path] if each.path[:-1] == ("use",) and not each.is_key)
            pending += (path_from(path, each.node.text) for each in used)
    return found


def declaration(project: Project, workflow: str, table: str, name: str) -> Iterator[Span]:
    """The one that holds, if there is any: such as of the var `limit`."""
    for written in declaring_files(project, workflow).values():
        for each in written:
            if each.is_key and each.path == (table, name):
                yield each.span
                return
