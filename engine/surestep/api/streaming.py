"""A run's events as an async iterator."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from dataclasses import replace
from typing import Any

from surestep.events import Event, RunFinished, RunWaiting
from surestep.hosts.options import Options
from surestep.interpreter.result import Result


async def events_of(
    run: Callable[[Options], Coroutine[Any, Any, Result]], options: Options
) -> AsyncGenerator[Event]:
    """Leaving early cancels the run. The caller's own `on_event` hears each event too."""
    queue: asyncio.Queue[Event | None] = asyncio.Queue()

    def on_event(event: Event) -> None:
        if not task.done():
            queue.put_nowait(event)
        if options.on_event:
            options.on_event(event)

    task = asyncio.create_task(run(replace(options, on_event=on_event, stream_all_text=True)))
    task.add_done_callback(lambda _: queue.put_nowait(None))
    try:
        while event := await queue.get():
            if isinstance(event, RunFinished | RunWaiting):
                # Only once the run is saved and let go, and with the result that `resume` takes.
                event = event.model_copy(update={"result": await task})
            yield event
        await task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
