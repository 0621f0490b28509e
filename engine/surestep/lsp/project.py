"""The editor's buffers, the files around them, and a check of each that is made again when it is stale."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import partial
from glob import escape, glob

from pygls.workspace import PositionCodec

from surestep.check import CheckedProgram, check_file
from surestep.documents.parsing import DOCUMENT_SUFFIXES
from surestep.lsp.document import Document
from surestep.lsp.kinds import begun_as, kind_of
from surestep.lsp.units import Unit, check_unit
from surestep.spec.discovery import files_within
from surestep.spec.format import Workflow
from surestep.spec.keys import Keys
from surestep.text_files import UnreadableError, read_text, stamp_of

Stamps = dict[str, Hashable]


class Project:
    """Every path is absolute."""

    def __init__(self) -> None:
        self.folders: list[str] = []
        self.codec = PositionCodec()
        self.buffers: dict[str, str] = {}
        self._found: list[str] | None = None
        self._kinds: dict[str, tuple[Hashable, type[Keys] | None]] = {}
        self._units: dict[str, tuple[Stamps, Unit]] = {}

    def document(self, path: str) -> Document:
        try:
            text = self.buffers[path] if path in self.buffers else read_text(path)
        except UnreadableError:
            text = ""
        return Document(path, text, self.codec)

    def search_again(self) -> None:
        """Files may have come or gone."""
        self._found = None

    def kind(self, path: str) -> type[Keys] | None:
        stamp, (earlier, kind) = self._stamp(path), self._kinds.get(path, (None, None))
        if stamp != earlier:
            text = self.document(path).text if path.lower().endswith(DOCUMENT_SUFFIXES) else ""
            # A workflow stays one while its steps are written anew. That also spares each edit a parse.
            if not (kind and path in self.buffers and begun_as(path, text) is kind):
                kind = kind_of(path, text)
            self._kinds[path] = stamp, kind
        return kind

    def unit(self, path: str, kind: type[Keys] | None = None) -> Unit | None:
        stamps, unit = self._units.get(path, ({}, None))
        if (kind := kind or self.kind(path)) is None:
            self._units.pop(path, None)
            return None
        # Taken before the check, so that a file that changes meanwhile is read again.
        now = {each: self._stamp(each) for each in (path, *stamps)}
        if unit is None or now != stamps or kind is not unit.kind:
            earlier = unit.paths if unit else set()
            check = partial(check_file, buffers=self.buffers) if kind is Workflow else self._checked
            unit = check_unit(path, kind, self.buffers, check)
            if not (unit.checked and unit.checked.program):
                # While it does not parse, it still belongs to the files that it named.
                unit.paths |= earlier
            stamps = {each: now[each] if each in now else self._stamp(each) for each in {path, *unit.paths}}
            self._units[path] = stamps, unit
        return unit

    def units(self, paths: Iterable[str] | None = None) -> Iterator[Unit]:
        """Those of the whole project, unless others are named. Each is checked as it is reached."""
        for path in dict.fromkeys(self.files() if paths is None else paths):
            if unit := self.unit(path):
                yield unit

    def near_buffers(self) -> list[str]:
        """The open files, and those that were last seen to name one. It checks nothing."""
        naming = (path for path, (_, unit) in self._units.items() if not unit.paths.isdisjoint(self.buffers))
        return [*self.buffers, *naming]

    def readers(self, path: str) -> dict[str, CheckedProgram]:
        """The workflows that read a file, by their paths."""
        return {
            unit.path: unit.checked
            for unit in self.units()
            if unit.kind is Workflow and unit.checked and path in unit.paths
        }

    def check_with(self, path: str, texts: Mapping[str, str]) -> CheckedProgram:
        return check_file(path, {**self.buffers, **texts})

    def _checked(self, path: str) -> CheckedProgram:
        unit = self.unit(path) if self.kind(path) is Workflow else None
        return unit.checked if unit and unit.checked else check_file(path, self.buffers)

    def files(self) -> list[str]:
        """The open ones, and every other that may be a workflow or be about one."""
        if self._found is None:
            self._found = [
                path for root in self.folders for path in files_within(root, DOCUMENT_SUFFIXES, strict=False)
            ]
            for path in self.buffers:
                if not any(path.startswith(os.path.join(root, "")) for root in self.folders):
                    self._found += _around(path)
        return [*self.buffers, *self._found]

    def _stamp(self, path: str) -> Hashable:
        return self.buffers[path] if path in self.buffers else stamp_of(path)


def _around(path: str) -> list[str]:
    """For a file outside the editor's folders: those in the folder above it, and one level down."""
    parent = escape(os.path.dirname(os.path.dirname(path)))
    return sorted(each for way in ("*.y*ml", "*/*.y*ml") for each in glob(os.path.join(parent, way)))
