"""The session with an editor: its buffers come in, and findings go out."""

import asyncio
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.metadata import version

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import from_fs_path, to_fs_path

from surestep.errors import UsageError
from surestep.lsp import findings
from surestep.lsp.cursor import Cursor
from surestep.lsp.document import Span
from surestep.lsp.project import Project
from surestep.lsp.units import Unit

_PAUSE = 0.003
"""Seconds in which a further keystroke may arrive, so that a burst of them costs one check."""
_POLL = 1
"""Seconds between looks at the disk. Not every editor reports changes there."""

_log = logging.getLogger(__name__)


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, because pygls applies a partial change by lines that also end at U+2028.
        super().__init__(
            "surestep", version("surestep"), text_document_sync_kind=types.TextDocumentSyncKind.Full
        )
        self.project = Project()
        self._uris: dict[str, str] = {}
        self._published: dict[str, list[types.Diagnostic]] = {}
        self._edited: set[str] = set()
        """The files whose findings are sent even if they are the same."""
        self._checking: asyncio.Task[None] | None = None

    def path(self, uri: str) -> str | None:
        """None for what is no file, as one side of a diff. A new buffer lies in the first folder."""
        if uri.startswith("untitled:"):
            folder = next(iter(self.project.folders), os.getcwd())
            return os.path.join(folder, f"{os.path.basename(uri.partition(':')[2])}.yaml")
        path = to_fs_path(uri) if uri.startswith("file:") else None
        return path and os.path.normpath(path)

    def uri(self, path: str) -> str:
        """As the editor spelt it."""
        return self._uris.get(path) or from_fs_path(path) or path

    def cursor(self, uri: str, position: types.Position) -> Cursor:
        document = self.project.document(self.path(uri) or "")
        return Cursor(self.project, document, document.offset(position))

    def locations(self, spans: Iterable[Span]) -> list[types.Location]:
        return [
            types.Location(self.uri(span.path), self.project.document(span.path).range(span.start, span.end))
            for span in spans
        ]

    def take_folders(self) -> None:
        uris = [*self.workspace.folders] or [self.workspace.root_uri]
        self.project.folders = [path for uri in uris if uri and (path := self.path(uri))]
        self.project.codec = self.workspace.position_codec

    def take_buffer(self, uri: str, is_open: bool = True) -> None:
        if path := self.path(uri):
            if is_open != (path in self.project.buffers):
                self.project.search_again()
            self.project.buffers.pop(path, None)
            if is_open:
                # The file that is being typed in is checked first.
                self.project.buffers = {
                    path: self.workspace.get_text_document(uri).source,
                    **self.project.buffers,
                }
            self._uris[path] = uri
            self._edited.add(path)
            self.check_soon()

    def check_soon(self) -> None:
        if self._checking:
            self._checking.cancel()
        self._checking = asyncio.create_task(self._check())

    async def _check(self) -> None:
        await asyncio.sleep(_PAUSE)
        near = await self._checked(self.project.near_buffers())
        # The findings in a workflow that is open need not wait for the rest of the project.
        if self._edited & {unit.path for unit in near}:
            self._publish(near, {path for unit in near for path in unit.paths})
        self._publish(await self._checked(self.project.files()), self._edited)
        while True:
            await asyncio.sleep(_POLL)
            self._publish(await self._checked(self.project.near_buffers()), set())

    async def _checked(self, paths: list[str]) -> list[Unit]:
        """Lets requests in between two files."""
        units: list[Unit] = []
        for path in dict.fromkeys(paths):
            try:
                units += self.project.units([path])
            except Exception:
                _log.exception("Checking %s failed.", path)
            await asyncio.sleep(0)
        return units

    def _publish(self, units: list[Unit], settled: set[str]) -> None:
        now, due = findings.by_file(self.project, units), self._edited & settled
        # Whoever waits for the edited file's findings then has those of the others too.
        for path in sorted({*now, *self._published, *due}, key=lambda path: (path in due, path)):
            if path in due or now.get(path) != self._published.get(path):
                uri = self.uri(path)
                number = (
                    self.workspace.get_text_document(uri).version if path in self.project.buffers else None
                )
                self.text_document_publish_diagnostics(
                    types.PublishDiagnosticsParams(uri, now.get(path, []), number)
                )
        self._published, self._edited = now, self._edited - due

    @contextmanager
    def refusing(self) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            message = findings.shortened(self.project, str(error))
            raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value) from None
