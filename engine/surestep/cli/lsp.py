"""`surestep lsp`."""

import gc
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer


def lsp(
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True, help="Some editors always pass it.")] = False,
) -> None:
    """Serve an editor, over standard input and output. Runs none of your code."""
    from surestep.lsp.handlers import create_server

    gc.freeze()  # The collector would otherwise search all modules between keystrokes.
    gc.set_threshold(100_000)  # A check leaves many objects and hardly a cycle.
    protocol = sys.stdout.buffer
    with redirect_stdout(sys.stderr):
        create_server().start_io(sys.stdin.buffer, protocol)
