"""The files of one compilation, each read once, and the findings about them."""

import os
from collections.abc import Mapping
from pathlib import Path

from surestep.diagnostics import Code, Diagnostic
from surestep.documents.large import read_large
from surestep.documents.nodes import Node
from surestep.documents.parsing import MAX_VALUES, Document, parse_document
from surestep.documents.syntax import ParseError
from surestep.position import Position, TextFile
from surestep.spec.compiled import Bundle, Variant
from surestep.spec.constants import Constants
from surestep.spec.data import is_workbook, workbook_text
from surestep.spec.large_documents import MAX_LARGE_BYTES, LargeDocument
from surestep.spec.paths import relative_path
from surestep.spec.sandbox import NOT_GIVEN, Sandbox, is_closed
from surestep.spelling import Correction
from surestep.text_files import (
    MAX_FILE_BYTES,
    UnreadableError,
    decode_text,
    read_bytes,
    read_text,
    require_file,
)
from surestep.values import shorten

Buffers = Mapping[str, str] | Mapping[Path, str]
"""By path, the texts of files that an editor has not saved."""


class Files:
    """A file's name is its normalised path: relative to `base` if the root's is, and otherwise absolute."""

    def __init__(
        self,
        root: str,
        base: str,
        bundle: Bundle | None = None,
        buffers: Buffers | None = None,
        sandbox: Sandbox | None = None,
    ) -> None:
        self.sandbox = sandbox
        self._has_disk = not is_closed(sandbox, "disk")
        self.base = base
        self.texts: dict[str, str] = {}
        self.is_bundled = bundle is not None
        self.reads_nullable = bundle is None or bundle.nullable
        self.constants: Constants | None = None
        """Those of the workflow that is being compiled, from which its counts may come."""
        self.users: dict[str, set[str]] = {}
        """For each library and data file, the files that use it."""
        self.libraries: dict[str, list[str]] = {}
        """For each workflow, those of `Declarations`."""
        self.named_in: dict[str, set[str]] = {}
        """For each file, the files that it names."""
        self.documents: dict[str, Document] = {}
        self._required: set[str] = set()
        """The files that must be there, and are not read."""
        self._bundled = None if bundle is None else bundle.texts
        self._large: dict[str, LargeDocument] = {}
        self._is_relative = not os.path.isabs(root)
        self._names: dict[tuple[str, str], str] = {}
        self._findings: dict[Diagnostic, None] = {}
        self._excused: set[Position] = set()
        self.root = self.name(root)
        self._buffers = {self.name(os.path.abspath(path)): text for path, text in (buffers or {}).items()}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return sorted(self._findings)

    @property
    def paths(self) -> set[str]:
        """Of every file that was asked for, whether or not it is there."""
        return {str(self.path(name)) for name in self._required.union(*self.named_in.values())}

    def report(self, position: Position, code: Code, message: str, fix: Correction | None = None) -> None:
        """For what can be compiled as it is written. A stored run has passed the checks of its day."""
        if not self.is_bundled:
            self.fail(position, code, message, fix)

    def fail(self, position: Position, code: Code, message: str, fix: Correction | None = None) -> None:
        """For what can't be compiled, so that a stand-in takes its place and there is no program to run."""
        if code != "format" or position not in self._excused:
            found = Diagnostic.at(position, code, message, fix)
            self._findings[found.included_at([position.included_at])] = None

    def withdraw(self, diagnostic: Diagnostic) -> None:
        self._findings.pop(diagnostic, None)

    def excuse(self, node: Node) -> None:
        """The key of this value was only guessed, so its not fitting that key is no further fault."""
        self._excused.add(node.position)

    def name(self, path: str | Path) -> str:
        absolute = self.path(path)
        return relative_path(absolute, self.base) if self._is_relative else str(absolute)

    def path(self, name: str | Path) -> Path:
        return Path(os.path.normpath(os.path.join(self.base, name)))

    def named_by(self, node: Node, path: str) -> str:
        """The name of the file at a path that stands in another file."""
        key = node.file.name, path
        if key not in self._names:
            self._names[key] = self.name(os.path.join(os.path.dirname(node.file.name), path))
        return self._names[key]

    def text(
        self, name: str, named_at: Position, advice: str = "", limit: int = MAX_FILE_BYTES
    ) -> str | None:
        self.named_in.setdefault(named_at.file, set()).add(name)
        if name not in self.texts:
            try:
                self.texts[name] = self._read(name, limit)
            except UnreadableError as error:
                self._report_unreadable(name, error, named_at, advice)
        return self.texts.get(name)

    def document(self, name: str, named_at: Position, advice: str = "") -> Node | None:
        text = self.text(name, named_at, advice)
        if text is None:
            return None
        if name not in self.documents:
            self.documents[name] = parse_document(text, name)
            self._findings.update(dict.fromkeys(self.documents[name].diagnostics))
        return self.documents[name].root

    def referred_to(self, name: str, named_at: Position) -> Node | None:
        """The file that a schema's `$ref` names, which may be larger than any other."""
        text = self.text(name, named_at, limit=MAX_LARGE_BYTES)
        if text is None or len(text) <= 2 * MAX_VALUES:
            return None if text is None else self.document(name, named_at)
        if name not in self._large:
            file = TextFile(name, text)
            try:
                self._large[name] = LargeDocument(file, 0, 0, read_large(file))
            except ParseError as error:
                self.fail(file.locate(error.offset), "syntax", error.message)
        return self._large.get(name)

    def bundle(self, variant: Variant) -> Bundle:
        """Of a file over the usual limit, only what was referred to is kept."""
        excerpts = {
            name: large.excerpt()
            for name, large in self._large.items()
            if len(large.file.text) > MAX_FILE_BYTES and name not in self.documents and not self.is_bundled
        }
        # A profile or a `read` step may want a file that this compilation did not.
        given = {**(self._bundled or self._buffers)} if self.sandbox else {}
        texts = given | self.texts | excerpts
        return Bundle(
            root=self.root,
            base=self.base,
            texts=texts,
            nullable=self.reads_nullable,
            variant=variant,
            sandbox=self.sandbox,
        )

    def is_file(self, name: str) -> bool:
        if self._bundled is not None:
            return name in self._bundled
        return name in self._buffers or (self._has_disk and os.path.isfile(self.path(name)))

    def is_too_large(self, name: str) -> bool:
        return (
            name not in self._buffers
            and self.is_file(name)
            and self.path(name).stat().st_size > MAX_FILE_BYTES
        )

    def is_given(self, name: str) -> bool:
        """Whether its text comes from elsewhere than the disk."""
        return name in (self._buffers if self._bundled is None else self._bundled)

    def require(self, name: str, named_at: Position) -> bool:
        """For a file that a run opens, and that so is no part of a bundle."""
        self._required.add(name)
        is_allowed_code = name.endswith(".py") and not is_closed(self.sandbox, "python")
        if not self._has_disk and (self.is_given(name) or not is_allowed_code):
            reason = "was given as a text, but is needed here as a file on the disk."
            self._report_unreadable(
                name, UnreadableError(reason if self.is_given(name) else NOT_GIVEN), named_at, ""
            )
            return False
        if self._bundled is None and name not in self._buffers:
            try:
                require_file(self.path(name))
            except UnreadableError as error:
                self._report_unreadable(name, error, named_at, "")
                return False
        return True

    def _read(self, name: str, limit: int) -> str:
        if name in self._buffers:
            return decode_text(self._buffers[name].encode(errors="surrogatepass"), limit)
        if not self._has_disk and not self.is_given(name):
            raise UnreadableError(NOT_GIVEN)
        if self._bundled is None and is_workbook(name):
            return workbook_text(read_bytes(self.path(name), limit), limit)
        if self._bundled is None:
            return read_text(self.path(name), limit)
        if name not in self._bundled:
            raise UnreadableError("was not saved with the run.")
        return self._bundled[name]

    def _report_unreadable(self, name: str, error: UnreadableError, named_at: Position, advice: str) -> None:
        if error.line is not None:
            self.fail(Position(name, error.line), error.code, f"The file {error.reason}")
            return
        if "\\" in name and os.sep == "/":
            advice = " Write `/` between folders: it works on every system."
        self.fail(named_at, error.code, f"`{shorten(name, 200)}` {error.reason}{advice}", error.fix)
