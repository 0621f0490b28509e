"""A place in an open file, and what the project knows there."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from surestep.check import CheckedProgram
from surestep.check.checked import Reading
from surestep.documents.parsing import parse_document
from surestep.lsp.document import Document
from surestep.lsp.kinds import begun_as
from surestep.lsp.outline import Place, places
from surestep.lsp.project import Project
from surestep.spec.format import Library, Workflow
from surestep.spec.keys import Keys


@dataclass
class Cursor:
    project: Project
    document: Document
    offset: int

    @cached_property
    def workflows(self) -> dict[str, CheckedProgram]:
        """The file itself, the workflow that it is about, or else those that read it."""
        path = self.document.path
        if (unit := self.project.unit(path)) is None:
            return self.project.readers(path)
        program = unit.checked and unit.checked.program
        return {program.bundle.root if program else path: unit.checked} if unit.checked else {}

    @cached_property
    def kind(self) -> type[Keys] | None:
        """None for a prompt, a schema, and whatever is not ours."""
        path = self.document.path
        if kind := self.project.kind(path):
            return kind
        if path in self.workflows:
            return Workflow
        for workflow, checked in self.workflows.items():
            if path in checked.libraries.get(workflow, ()):
                return Library
        return begun_as(path, self.document.text)

    @cached_property
    def place(self) -> Place | None:
        root = parse_document(self.document.text, self.document.path).root if self.kind else None
        found = places(root, self.kind) if root and self.kind else ()
        return next((each for each in found if each.node.start <= self.offset <= each.node.end), None)

    def readings(self) -> Iterator[tuple[CheckedProgram, Reading]]:
        """What only a profile reads is read with that profile."""
        position = self.document.file.locate(self.offset)
        for checked in self.workflows.values():
            for variant in (checked, *checked.variants):
                if found := variant.readings_at(position):
                    yield from ((variant, each) for each in found)
                    break
