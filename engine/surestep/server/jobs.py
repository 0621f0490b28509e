"""The work that the server does on runs. No request owns it, so none can end it by leaving."""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from functools import partial
from weakref import WeakValueDictionary

from surestep.errors import RunConflictError, SurestepError, UnknownRunError
from surestep.hosts.protocol import QueueingHost
from surestep.interpreter.result import Result
from surestep.server.catalog import Catalog
from surestep.server.refusals import RETRY_SOON, Refusal, log
from surestep.server.tracked import POLL_SECONDS, Job, Tracked

GRACE_SECONDS = 10
"""How long runs in flight get to finish when the server stops."""
BACK_OFF_SECONDS = 30
"""How long a run is left alone after the server itself failed to go on with it."""


class Jobs:
    def __init__(
        self, host: QueueingHost, catalog: Catalog, concurrency: int, queue: int, fitting: int
    ) -> None:
        """`fitting` bounds the runs at work, those that go ahead of the queue included."""
        self.stopping = False
        self._host = host
        self._catalog = catalog
        self._concurrency = concurrency
        self._capacity = concurrency + queue
        self._fitting = fitting
        self._make_places()
        self._tracked = WeakValueDictionary[str, Tracked]()
        self._busy: dict[str, Tracked] = {}
        self._awaited = deque[Tracked](maxlen=8)
        """Keeps the logs of runs that expect more answers, or each would be retold from its start."""
        self._left_alone: dict[str, float] = {}
        self._sweeper: asyncio.Task[None] | None = None

    def wake(self) -> None:
        """Starts to look for runs that should go on, unless that is under way."""
        if not self.stopping and (self._sweeper is None or self._sweeper.done()):
            # The loop may be a new one. The request that happens to be first lends its context to nobody.
            self._make_places()
            self._sweeper = asyncio.create_task(self._sweep(), context=contextvars.Context())

    def _make_places(self) -> None:
        self._slots = asyncio.Semaphore(min(self._concurrency, self._fitting))
        self._taking_over = asyncio.Semaphore(self._concurrency)
        """What is left for later is left to other servers too, and takes no room from new runs."""
        self._room = asyncio.Semaphore(self._fitting)

    async def stop(self) -> None:
        """What does not finish stays `running` in the host, for the next start."""
        self.stopping = True
        for run in self._busy.values():
            if run.job and not run.at_work:
                run.job.cancel()
        if self._sweeper:
            self._sweeper.cancel()
            await asyncio.wait([self._sweeper])
        if jobs := [run.job for run in self._busy.values() if run.job]:
            await asyncio.wait(jobs, timeout=GRACE_SECONDS)
            for job in jobs:
                job.cancel()
            await asyncio.wait(jobs)

    def track(self, run_id: str) -> Tracked:
        run = self._tracked.get(run_id)
        if run is None:
            served = self._catalog.owner(run_id)
            if served is None:
                raise UnknownRunError(run_id)
            run = self._tracked[run_id] = Tracked(self._host, served, run_id)
        return run

    @property
    def has_room(self) -> bool:
        return not self.stopping and len(self._busy) < self._capacity

    def require_running(self) -> None:
        if self.stopping:
            raise Refusal(503, "The server is stopping.", headers=RETRY_SOON)

    def require_room(self) -> None:
        self.require_running()
        if not self.has_room:
            raise Refusal(
                429, f"The server has its limit of {self._capacity:,} runs in hand.", (), RETRY_SOON
            )

    def is_left_alone(self, run_id: str) -> bool:
        return self._left_alone.get(run_id, 0) > time.monotonic()

    def enqueue(self, run: Tracked, is_new: bool = False) -> None:
        if run.job is None and not self.stopping and not self.is_left_alone(run.id):
            self._spawn(run, partial(run.advance, is_new), queued=True)

    def begin(self, run: Tracked, work: Callable[[], Awaitable[Result]]) -> Job:
        """Ahead of the queue, for work that is on no disk until it has begun."""
        self.require_room()
        if run.job is not None:
            raise RunConflictError(f"The run `{run.id}` is going on.")
        return self._spawn(run, work, queued=False)

    async def interrupt(self, run: Tracked) -> None:
        while job := run.job:
            job.cancel()
            await asyncio.wait([job])

    def _spawn(self, run: Tracked, work: Callable[[], Awaitable[Result]], queued: bool) -> Job:
        def forget(_: Job) -> None:
            run.job, run.at_work = None, False
            del self._busy[run.id]
            if run.has_several_waits and run not in self._awaited:
                self._awaited.append(run)

        run.job = asyncio.create_task(self._do(run, work, queued))
        run.job.add_done_callback(forget)
        self._busy[run.id] = run
        return run.job

    async def _do(
        self, run: Tracked, work: Callable[[], Awaitable[Result]], queued: bool
    ) -> Result | Exception:
        try:
            async with self._slots if queued else nullcontext(), self._room:
                return await work()
        except RunConflictError as conflict:
            return conflict
        except Exception as error:
            log.error("The run %s cannot go on: %s", run.id, error, exc_info=_unexpected(error))
            self._left_alone[run.id] = time.monotonic() + BACK_OFF_SECONDS
            return error

    async def _enqueue_due(self) -> None:
        for served in self._catalog:
            for run_id in await self._host.orphaned(served.prefix, self._busy):
                if self._catalog.owner(run_id):
                    await self._take_over(self.track(run_id))

    async def _take_over(self, run: Tracked) -> None:
        places = self._taking_over
        await places.acquire()
        if run.job is None and not run.turn.locked():
            self.enqueue(run)
            if run.job:
                run.job.add_done_callback(lambda _: places.release())
                return
        places.release()

    async def _sweep(self) -> None:
        while True:
            self._left_alone = {one: at for one, at in self._left_alone.items() if self.is_left_alone(one)}
            try:
                await self._enqueue_due()
            except Exception as error:
                log.error("Cannot look for runs that should go on: %s", error, exc_info=_unexpected(error))
                await asyncio.sleep(BACK_OFF_SECONDS)
            await asyncio.sleep(POLL_SECONDS)


def _unexpected(error: Exception) -> bool:
    return not isinstance(error, SurestepError)
