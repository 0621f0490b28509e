"""What a caller can do with a run, whatever the route."""

import asyncio
import time
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial
from typing import Any

from surestep.errors import RunBusyError, RunConflictError, SurestepError, UnknownRunError, UsageError
from surestep.events import Event, WaitEnded
from surestep.hosts.answers import SILENCE, Reply, only_wait, require_open
from surestep.hosts.options import Reuse
from surestep.hosts.protocol import QueueingHost
from surestep.interpreter.loop import admit_input
from surestep.interpreter.result import Result
from surestep.problems import Problem
from surestep.server.catalog import Catalog, Served
from surestep.server.jobs import Jobs
from surestep.server.refusals import RETRY_SOON, Refusal, log
from surestep.server.tracked import POLL_SECONDS, Job, Tracked
from surestep.structured.gate import gate
from surestep.values import Json

KEEP_ALIVE_SECONDS = 15
HEALTH_SECONDS = 5
_FRAMES_AT_A_TIME = 16


class Runs:
    def __init__(self, host: QueueingHost, catalog: Catalog, jobs: Jobs) -> None:
        self._catalog = catalog
        self._host = host
        self._jobs = jobs

    async def find(self, run_id: str) -> Tracked:
        served = await self._catalog.identify(run_id)
        run = self._jobs.track(run_id)
        if served is None or (run.job is None and await self._host.find(run_id) is None):
            raise UnknownRunError(run_id)
        return run

    async def require_health(self) -> None:
        """Anybody may ask, so the cause goes only to the log."""
        self._jobs.require_running()
        try:
            async with asyncio.timeout(HEALTH_SECONDS):
                await self._host.find("-")
        except (SurestepError, TimeoutError) as error:
            log.error("The health check failed: %s", str(error) or "it timed out.")
            raise Refusal(503, "The server cannot reach its runs.", headers=RETRY_SOON) from None

    async def start(self, served: Served, input: Json, key: str | None, profile: str | None) -> Tracked:
        """The host has the run when this returns."""
        program = served.with_profile(profile)
        admitted = admit_input(program.flow, input)
        run = self._jobs.track(served.run_id(key))
        async with run.turn:
            # Asking again for a run that was accepted needs no room.
            if not self._jobs.has_room and (key is None or await self._host.find(run.id) is None):
                self._jobs.require_room()
            try:
                earlier = await self._host.submit(program, admitted, served.options, run.id)
            except RunConflictError:
                raise Refusal(
                    409, "This Idempotency-Key was used before, with another body or profile."
                ) from None
            if earlier is None:
                self._jobs.enqueue(run, is_new=True)
        return run

    async def rerun(self, earlier: Tracked, reuse: Reuse, profile: str | None, repeat_tools: bool) -> Tracked:
        """The host has the new run when this returns."""
        self._jobs.require_room()
        await self._catalog.refresh()
        saved = (await self._host.record(earlier.id)).program
        program = self._catalog.for_rerun(earlier.served, saved, profile)
        options = replace(earlier.served.options, repeat_tools=repeat_tools)
        run = await self.find(await self._host.submit_rerun(program, earlier.id, options, reuse))
        self._jobs.enqueue(run, is_new=True)
        return run

    async def result(self, run: Tracked, wait: bool) -> Result:
        """With `wait`, it is `running` only if the server is stopping or cannot go on with the run."""
        while wait:
            if job := run.job:
                await asyncio.wait([job])
                if isinstance(outcome := _outcome(job), Result):
                    return outcome
            # A cancellation that is under way has the turn.
            async with run.turn:
                result = await self._host.read(run.id)
            if result.status != "running" or self._jobs.stopping or self._jobs.is_left_alone(run.id):
                return result
            if run.job is None:
                await asyncio.sleep(POLL_SECONDS / 4)
        return await self._host.read(run.id)

    async def reply(self, run: Tracked, reply: Reply) -> None:
        """The answer is in the journal when this returns."""
        if not reply.decline and not (verdict := gate(reply.answer, None)).ok:
            raise Refusal.invalid("The answer", verdict.problems)
        wait = await self._only_wait(run) if reply.wait is None else reply.wait
        reply = replace(reply, wait=wait)
        ended: asyncio.Future[WaitEnded] = asyncio.get_running_loop().create_future()

        def watch(event: Event) -> None:
            # Another wait's deadline may pass in the same stretch.
            if not isinstance(event, WaitEnded) or ended.done():
                return
            if event.outcome != "timeout" or event.visit == reply.wait:
                ended.set_result(event)

        async with run.idle():
            require_open(await self._host.record(run.id), wait)
            job = self._jobs.begin(run, partial(run.resume, reply, watch))
        await _either(ended, job)
        if ended.done():
            if ended.result().outcome == "timeout":
                raise RunConflictError(f"The wait `{reply.wait}` has timed out.")
            return
        result = run.served.public(_required(run, job))
        if result.error:
            raise RunConflictError(f"The answer was not taken. {result.error}")
        for waiting in result.waiting:
            if waiting.id == reply.wait:
                raise Refusal.invalid("The answer", waiting.problems or [Problem("", "was refused")])

    async def _only_wait(self, run: Tracked) -> str:
        record = await self._host.record(run.id)
        if (count := len(record.result.waiting)) > 1:
            raise Refusal.invalid(
                "The body", [Problem("wait_id", f"must name one of the run's {count} waits")]
            )
        return only_wait(record)

    async def resume(self, run: Tracked) -> None:
        """The run is marked as `running` in the host when this returns."""
        async with run.turn:
            status = (await self._host.read(run.id)).status
            # Under `ui` nothing else takes up a run whose process died, or whose deadline has passed.
            if status != "failed" and not (run.served.is_local and status in ("running", "waiting")):
                raise RunConflictError(f"Only a failed run can be resumed, and this one is {status}.")
            begun = asyncio.get_running_loop().create_future()

            def watch(_: Event) -> None:
                if not begun.done():
                    begun.set_result(None)

            job = self._jobs.begin(run, partial(run.resume, SILENCE, watch))
        await _either(begun, job)
        if not begun.done():
            _required(run, job)

    async def cancel(self, run: Tracked) -> Result:
        async with run.turn:
            await self._jobs.interrupt(run)
            try:
                return await self._host.cancel(run.id)
            except RunBusyError:
                raise RunConflictError("Another process is working on the run: cancel it there.") from None
            finally:
                run.changed()

    async def follow(self, run: Tracked, last_event_id: str | None) -> AsyncIterator[bytes]:
        """Until the run has finished, or the server stops. A slow reader holds nothing but its place."""
        event_log = run.event_log
        place, spoke = event_log.place_after(last_event_id), time.monotonic()
        while True:
            if place < len(event_log.frames):
                frames = event_log.frames[place : place + _FRAMES_AT_A_TIME]
                for frame in frames:
                    yield frame
                place, spoke = place + len(frames), time.monotonic()
                await asyncio.sleep(0)
            elif event_log.is_over or (self._jobs.stopping and run.job is None):
                return
            elif time.monotonic() - spoke >= KEEP_ALIVE_SECONDS:
                yield b": keep-alive\n\n"
                spoke = time.monotonic()
            else:
                await event_log.wait(POLL_SECONDS)
                try:
                    await run.look()
                except SurestepError as error:
                    log.error("The events of the run %s cannot be read: %s", run.id, error)
                    return


async def _either(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


def _outcome(job: Job) -> Result | Exception:
    return RunConflictError("The run was stopped first.") if job.cancelled() else job.result()


def _required(run: Tracked, job: Job) -> Result:
    outcome = _outcome(job)
    if isinstance(outcome, Result):
        return outcome
    if isinstance(outcome, UsageError if run.served.is_local else RunConflictError):
        raise outcome
    raise Refusal(503, "The server cannot go on with the run. Its log says why.", headers=RETRY_SOON)
