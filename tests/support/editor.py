"""An editor's side of the protocol. In a text, `§` marks a place and is no part of it."""

import asyncio
import re
import sys
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path

COMMAND = [str(Path(sys.executable).with_name("surestep")), "lsp"]


def lines_of(text):
    return re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)


class Editor:
    """Counts in `encoding`, by its own means."""

    def __init__(self, client, folder, encoding="utf-16-le"):
        self.client, self.folder, self.encoding = client, folder, encoding
        self.buffers = {}

    def uri(self, name):
        return (self.folder / name).as_uri()

    def text(self, name):
        return (
            self.buffers[name]
            if name in self.buffers
            else (self.folder / name).read_bytes().decode("utf-8-sig")
        )

    def _units(self, text):
        return len(text.encode(self.encoding)) // len("a".encode(self.encoding))

    def offset(self, text, position):
        lines = lines_of(text)
        line = lines[position.line]
        column = next(n for n in range(len(line) + 1) if self._units(line[:n]) == position.character)
        return sum(map(len, lines[: position.line])) + column

    def within(self, name, range):
        text = self.text(name)
        return text[self.offset(text, range.start) : self.offset(text, range.end)]

    async def type(self, name, marked):
        """Puts a text in a buffer, waits for its findings, and gives the marked place."""
        text, uri = marked.replace("§", ""), self.uri(name)
        self.client.diagnostics.pop(uri, None)
        if name in self.buffers:
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(
                    types.VersionedTextDocumentIdentifier(2, uri),
                    [types.TextDocumentContentChangeWholeDocument(text)],
                )
            )
        else:
            self.client.text_document_did_open(
                types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "yaml", 1, text))
            )
        self.buffers[name] = text
        await self.until(lambda: uri in self.client.diagnostics)
        before = lines_of(marked.partition("§")[0])
        position = types.Position(len(before) - 1, self._units(before[-1]))
        return {"text_document": types.TextDocumentIdentifier(uri), "position": position}

    async def at(self, name, marked):
        """Opens a file, with the cursor where it first has this text."""
        text = self.text(name)
        assert marked.replace("§", "") in text
        return await self.type(name, text.replace(marked.replace("§", ""), marked, 1))

    def close(self, name):
        del self.buffers[name]
        self.client.text_document_did_close(
            types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri(name)))
        )

    async def until(self, holds):
        async with asyncio.timeout(60):
            while not holds():
                await asyncio.sleep(0.005)

    def findings(self, name):
        """Each one's code, and the text that it marks."""
        found = self.client.diagnostics.get(self.uri(name), [])
        return [(each.code, self.within(name, each.range)) for each in found]

    def name(self, uri):
        return Path(to_fs_path(uri)).relative_to(self.folder).as_posix()

    def places(self, locations):
        return [
            (self.name(each.uri), each.range.start.line + 1, self.within(self.name(each.uri), each.range))
            for each in locations
        ]

    def edited(self, name, edits):
        text = self.text(name)
        for edit in sorted(edits, key=lambda each: each.range.start, reverse=True):
            text = (
                text[: self.offset(text, edit.range.start)]
                + edit.new_text
                + text[self.offset(text, edit.range.end) :]
            )
        return text

    def applied(self, edit):
        return {self.name(uri): self.edited(self.name(uri), edits) for uri, edits in edit.changes.items()}
