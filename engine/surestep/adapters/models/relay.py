"""Waits for a call that runs on another thread, and hands its chunks to the listener on the caller's own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from surestep.model import Chunk

T = TypeVar("T")
Listener = Callable[[Chunk], None]


async def relay(start: Callable[[Listener], Future[T]], on_chunk: Listener | None) -> T:
    """The future that `start` returns is cancelled if the caller is, or if `on_chunk` raises."""
    loop = asyncio.get_running_loop()
    inbox: asyncio.Queue[Chunk | None] = asyncio.Queue()

    def post(chunk: Chunk | None) -> None:
        with suppress(RuntimeError):  # The caller has left, and closed its loop.
            loop.call_soon_threadsafe(inbox.put_nowait, chunk)

    call = start(post)
    call.add_done_callback(lambda _: post(None))
    try:
        while chunk := await inbox.get():
            if on_chunk:
                on_chunk(chunk)
        return call.result()
    finally:
        call.cancel()
