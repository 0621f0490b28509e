"""One run as this process knows it, for as long as it works on the run or a caller attends to it."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from surestep.run.events import Event, RunFinished
from surestep.run.result import Result
from surestep.runner.answers import Reply
from surestep.runner.hosts import QueueingHost
from surestep.runner.options import Options
from surestep.runner.replay import retell
from surestep.server.catalog import Served
from surestep.server.story import Story

POLL_SECONDS = 1.0
"""How soon it is noticed that a deadline has passed, or that another process has changed a run."""

Job = asyncio.Task[Result | Exception]
Listener = Callable[[Event], None]


class Tracked:
    def __init__(self, host: QueueingHost, served: Served, run_id: str) -> None:
        self.id = run_id
        self.served = served
        self.story = Story(served)
        self.turn = asyncio.Lock()
        """Held by a request while it decides what the run does next."""
        self.job: Job | None = None
        self.at_work = False
        """False while the job is in the queue."""
        self._host = host
        self._looked = -math.inf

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
        """Brings the story up to date, unless it is being written here."""
        if self.at_work or not (now or time.monotonic() - self._looked >= POLL_SECONDS):
            return
        self._looked = time.monotonic()
        story, length = self.story, len(self.story.frames)
        if not story.ends_on(await self._host.read(self.id)):
            retold = await retell(await self._host.record(self.id))
            if not self.at_work and story is self.story and len(story.frames) == length:
                self._open_story().catch_up(retold)

    def changed(self) -> None:
        self._looked = -math.inf
        self.story.wake()

    async def attend(self, is_new: bool) -> Result:
        return await self._stretch(partial(self._host.attend, self.id), None, is_new)

    async def resume(self, reply: Reply, watch: Listener) -> Result:
        return await self._stretch(partial(self._host.resume, self.id, reply=reply), watch, False)

    async def _stretch(
        self, go_on: Callable[[Options], Awaitable[Result]], watch: Listener | None, is_new: bool
    ) -> Result:
        self.at_work = True
        story = self._open_story()
        if not is_new:
            retold = await retell(await self._host.record(self.id))
            story.catch_up(event for event in retold if not isinstance(event, RunFinished))
        listeners = [one for one in (story.listener(), watch, self.served.options.on_event) if one]

        def hear(event: Event) -> None:
            for listener in listeners:
                listener(event)

        result = await go_on(replace(self.served.options, on_event=hear))
        if story.frames:
            story.settle(result)
        else:
            # A worker was done with it before it was followed.
            self.changed()
        return result

    def _open_story(self) -> Story:
        """A failed run that goes on gets a new story, so that `run_finished` is always the last event."""
        if self.story.is_over:
            self.story = Story(self.served)
        return self.story
