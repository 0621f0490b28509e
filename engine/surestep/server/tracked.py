"""One run as this process knows it, for as long as it works on the run or a caller attends to it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from surestep.events import Event
from surestep.hosts.answers import Reply
from surestep.hosts.options import Options
from surestep.hosts.protocol import QueueingHost
from surestep.hosts.replay import retell
from surestep.interpreter.result import Result
from surestep.server.catalog import Served
from surestep.server.event_log import EventLog

POLL_SECONDS = 1.0
"""How soon it is noticed that a deadline has passed, or that another process has changed a run."""

Job = asyncio.Task[Result | Exception]
Listener = Callable[[Event], None]


class Tracked:
    def __init__(self, host: QueueingHost, served: Served, run_id: str) -> None:
        self.id = run_id
        self.served = served
        self.event_log = EventLog(served)
        self.turn = asyncio.Lock()
        """Held by a request while it decides what the run does next."""
        self.job: Job | None = None
        self.at_work = False
        """False while the job is in the queue."""
        self.has_several_waits = False
        self._host = host
        self._looked = -math.inf
        self._retelling = asyncio.Lock()

    @asynccontextmanager
    async def idle(self) -> AsyncIterator[None]:
        """The turn, at a time when the run has no job. Waiting for that keeps nobody from cancelling."""
        while True:
            async with self.turn:
                if (job := self.job) is None:
                    yield
                    return
            await asyncio.wait([job])

    async def look(self, now: bool = False) -> None:
        """Brings the log up to date, unless it is being written here."""
        if self.at_work or not (now or time.monotonic() - self._looked >= POLL_SECONDS):
            return
        self._looked = time.monotonic()
        # One retelling serves all who ask meanwhile.
        async with self._retelling:
            if not self.at_work and not self.event_log.ends_on(await self._host.read(self.id)):
                await retell(await self._host.record(self.id), self._open_log().catching_up(goes_on=False))

    def changed(self) -> None:
        self._looked = -math.inf
        self.event_log.wake()

    async def advance(self, is_new: bool) -> Result:
        return await self._stretch(partial(self._host.advance, self.id), None, is_new)

    async def resume(self, reply: Reply, watch: Listener) -> Result:
        return await self._stretch(partial(self._host.resume, self.id, reply=reply), watch, False)

    async def _stretch(
        self, go_on: Callable[[Options], Awaitable[Result]], watch: Listener | None, is_new: bool
    ) -> Result:
        self.at_work = True
        async with self._retelling:
            event_log = self._open_log()
            if not is_new and not event_log.ends_on(await self._host.read(self.id)):
                await retell(await self._host.record(self.id), event_log.catching_up(goes_on=True))
        listeners = [one for one in (event_log.listener(), watch, self.served.options.on_event) if one]

        def hear(event: Event) -> None:
            for listener in listeners:
                listener(event)

        result = await go_on(replace(self.served.options, on_event=hear))
        self.has_several_waits = len(result.waiting) > 1
        if event_log.frames:
            event_log.settle(result)
        else:
            # A worker was done with it before it was followed.
            self.changed()
        return result

    def _open_log(self) -> EventLog:
        """A failed run that goes on gets a new log, so that `run_finished` is always the last event."""
        if self.event_log.is_over:
            self.event_log = EventLog(self.served)
        return self.event_log
