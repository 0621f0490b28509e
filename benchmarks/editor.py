"""How soon `surestep lsp` has its findings after an edit to a workflow of 30 steps.

Run: python benchmarks/editor.py. It times the real command, from sending an edit until its findings are read.
It exits 1 if the median misses its target. The server's CPU time is beside it, for a machine that is busy.
"""

import asyncio
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil
from checker import VERDICT, chain
from lsprotocol import types
from pygls.lsp.client import LanguageClient

from surestep.documents.writing import dump_yaml

TARGET_MS = 100
EDITS = 30


async def measure(folder: Path) -> tuple[list[float], float]:
    """The milliseconds that each edit took, and the server's CPU milliseconds for one."""
    text, path = dump_yaml(chain(30)), folder / "thirty.yaml"
    path.write_text(text)
    (folder / "verdict.json").write_text(json.dumps(VERDICT))
    client, uri = LanguageClient("benchmark", "1"), path.as_uri()
    published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda params: published.put_nowait(params))
    await client.start_io(str(Path(sys.executable).with_name("surestep")), "lsp")
    await client.initialize_async(
        types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri())
    )
    client.text_document_did_open(
        types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "yaml", 0, text))
    )
    assert not (await published.get()).diagnostics
    [server], taken = psutil.Process().children(), []
    cpu = sum(server.cpu_times()[:2])
    for edit in range(1, EDITS + 1):
        # Each text is new, and has a fault of its own in one step.
        typed = text.replace(f"steps.s{edit % 28}.output.note", f"steps.s{edit % 28}.output.note{edit}")
        started = time.perf_counter()
        client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(edit, uri),
                [types.TextDocumentContentChangeWholeDocument(typed)],
            )
        )
        [found] = (await published.get()).diagnostics
        taken.append((time.perf_counter() - started) * 1000)
        assert f"`note{edit}`" in found.message
    cpu = sum(server.cpu_times()[:2]) - cpu
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return taken, cpu * 1000 / EDITS


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        taken, cpu = asyncio.run(measure(Path(folder)))
    median = statistics.median(taken)
    print(f"Findings after an edit to 30 steps: {median:.0f} ms at the median (at most {TARGET_MS})")
    print(
        f"The slowest of {EDITS} took {max(taken):.0f} ms. The server used {cpu:.0f} ms of CPU time for each."
    )
    return int(median > TARGET_MS)


if __name__ == "__main__":
    sys.exit(main())
