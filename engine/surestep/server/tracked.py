"""One run as this process knows it, for as long as it works on the run or a caller attends to it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from surestep.errors import RunBusyError
from surestep.events import Event, RunResumed
from surestep.hosts.answers import Reply
from surestep.hosts.options import Options
from surestep.hosts.protocol import QueueingHost
from surestep.hosts.replay import retell
from surestep.interpreter.effects import Unanswered
from surestep.interpreter.result import Result
from surestep.server.catalog import Served
from surestep.server.event_log import EventLog

POLL_SECONDS = 1.0
"""How soon it is noticed that a deadline has passed, or that another process has changed a run."""
TURN_SECONDS = 30
"""How long an answer waits while another process works on its run."""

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
        patience = time.monotonic() + TURN_SECONDS
        while True:
            async with self.turn:
                if self.job is None:
                    is_elsewhere = time.monotonic() < patience and await self._asks_elsewhere()
                    if not is_elsewhere and self.job is None:
                        yield
                        return
            await (asyncio.wait([self.job]) if self.job else asyncio.sleep(POLL_SECONDS / 4))

    async def _asks_elsewhere(self) -> bool:
        """Whether a question stays open while the run goes on, as after an answer to another."""
        if (await self._host.read(self.id)).status != "running":
            return False
        entries = (await self._host.record(self.id)).entries
        return any(entry.outcome == Unanswered("pending") for entry in entries.values())

    async def look(self, now: bool = False) -> None:
        """Brings the log up to date, unless it is being written here."""
        if self.at_work or not (now or time.monotonic() - self._looked >= POLL_SECONDS):
            return
        self._looked = time.monotonic()
        # One retelling serves all who ask meanwhile.
        async with self._retelling:
            if not self.at_work and not self.event_log.ends_on(await self._host.read(self.id)):
                # In this order, so that the journal has all that came before the drafts.
                drafts, record = await self._host.drafts(self.id), await self._host.record(self.id)
                await retell(record, self._open_log().catching_up(goes_on=False))
                if record.result.status == "running":
                    self.event_log.run_ahead(
                        self.id, (one for one in drafts if one.key not in record.entries)
                    )

    def changed(self) -> None:
        self._looked = -math.inf
        self.event_log.wake()

    async def advance(self, is_new: bool) -> Result:
        if not is_new and (result := await self._host.read(self.id)).has_ended:
            return result
        return await self._stretch(partial(self._host.advance, self.id), None, is_new)

    async def resume(self, reply: Reply, watch: Listener) -> Result:
        patience = time.monotonic() + TURN_SECONDS
        while True:
            try:
                return await self._stretch(partial(self._host.resume, self.id, reply=reply), watch, False)
            except RunBusyError:
                if not reply.is_given or time.monotonic() > patience:
                    raise
            await asyncio.sleep(POLL_SECONDS / 4)

    async def _stretch(
        self, go_on: Callable[[Options], Awaitable[Result]], watch: Listener | None, is_new: bool
    ) -> Result:
        self.at_work = True
        async with self._retelling:
            event_log = self._open_log()
            if not is_new and not event_log.ends_on(await self._host.read(self.id)):
                await retell(await self._host.record(self.id), event_log.catching_up(goes_on=True))
        log, listeners = event_log.listener(), [one for one in (watch, self.served.options.on_event) if one]
        is_whole: bool | None = None

        def hear(event: Event) -> None:
            nonlocal is_whole
            if is_whole is None:
                # Another process may have begun it, or seen it through, while it was in the queue.
                is_whole = not (is_new and isinstance(event, RunResumed))
            if is_whole:
                log(event)
            for listener in listeners:
                listener(event)

        result = await go_on(replace(self.served.options, on_event=hear))
        self.has_several_waits = len(result.waiting) > 1
        if is_whole and event_log.frames:
            event_log.settle(result)
        else:
            # The journal tells what was done elsewhere.
            self.changed()
        return result

    def _open_log(self) -> EventLog:
        """A failed run that goes on gets a new log, so that `run_finished` is always the last event."""
        if self.event_log.is_over:
            self.event_log = EventLog(self.served)
        return self.event_log
