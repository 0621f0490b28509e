"""Runs that are carried out in this process and kept in a store."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Container, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from surestep.errors import RunBusyError, RunConflictError, StoreError
from surestep.events import RunFinished
from surestep.hosts.answers import SILENCE, Reply
from surestep.hosts.listing import Order, Page, RunFilter
from surestep.hosts.memory import Continuation
from surestep.hosts.migration import as_changed
from surestep.hosts.options import Options, Reuse, check_options, checked_run_id
from surestep.hosts.owners import is_owner, owner_of, require_owner, require_same_tenant
from surestep.hosts.projects import as_found, as_loaded, require_same_run, require_same_workflow
from surestep.hosts.protocol import Draft
from surestep.hosts.replay import RunRecord
from surestep.hosts.reruns import check_reuse, first_of, followed_by, next_rerun
from surestep.hosts.session import execute
from surestep.hosts.settings import related_runs, restore, saved_settings
from surestep.hosts.sql.database import Claim
from surestep.hosts.sql.drafts import load_drafts
from surestep.hosts.sql.fence import fenced
from surestep.hosts.sql.journal import StoredJournal
from surestep.hosts.sql.runs import SavedRun, Store
from surestep.interpreter.effects import Answers
from surestep.interpreter.loop import admit_input
from surestep.interpreter.result import Result, stopped
from surestep.spec.compiled import Program
from surestep.values import Json

_SOON = 0.01

_log = logging.getLogger("surestep")


class StoreHost:
    def __init__(self, store: Store, queued: bool = False) -> None:
        """With `queued`, a server goes on with interrupted runs by itself, so they stay `running`."""
        self.store = store
        self._queued = queued

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        check_options(program, options)
        admitted = admit_input(program.flow, input)
        chosen_id = checked_run_id(run_id)

        async def start(claim: Claim) -> Result:
            if run_id is not None and (saved := await self.store.find(run_id)):
                require_owner(run_id, saved.settings, options)
                require_same_run(run_id, saved.program, saved.input, program, admitted)
                return await self._go_on(claim, saved, replace(options, workflow=program), SILENCE)
            return await self._begin(claim, program, admitted, options, chosen_id)

        return await self._claimed(chosen_id, options, start)

    async def start_anew(
        self, program: Program, input: object, options: Options, ids: Iterator[str], reuse: Reuse
    ) -> Result:
        check_options(program, options)
        admitted = admit_input(program.flow, input)

        async def start(run_id: str, options: Options, claim: Claim) -> Result:
            if await self.find(run_id):
                raise RunBusyError(run_id)
            return await self._begin(claim, program, admitted, options, run_id)

        while True:
            run_id, reusing = checked_run_id(next(ids)), replace(options, reuse=reuse if reuse.runs else None)
            with suppress(RunBusyError):
                return await self._claimed(run_id, reusing, partial(start, run_id, reusing))
            while not await self.find(run_id) and await self.store.database.claimed([run_id]):
                await asyncio.sleep(_SOON)
            if await self.find(run_id):
                reuse = replace(reuse, runs=list(dict.fromkeys([run_id, *reuse.runs])))

    async def rerun(self, program: Program, run_id: str, given: Options, reuse: Reuse) -> Result:
        """A new run of `program` on that run's input, with its options unless others are given."""
        async with self._rerunning(program, run_id, given, reuse) as (input, options, new_id):
            return await self.start(program, input, options, new_id)

    async def submit_rerun(self, program: Program, run_id: str, given: Options, reuse: Reuse) -> str:
        async with self._rerunning(program, run_id, given, reuse) as (input, options, new_id):
            # One that is still in a queue holds no claim.
            family = RunFilter(statuses=["running"], prefixes=[f"{first_of(run_id)}-rerun-"])
            if going_on := (await self.store.page(family, limit=1)).runs:
                raise RunConflictError(f"The run `{going_on[0].run_id}` on this input has yet to finish.")
            check_options(program, options)
            await self.submit(program, admit_input(program.flow, input), options, checked_run_id(new_id))
            return new_id

    @asynccontextmanager
    async def _rerunning(
        self, program: Program, run_id: str, given: Options, reuse: Reuse
    ) -> AsyncIterator[tuple[Json, Options, str]]:
        """The new run's input, options and id."""
        saved, first = await self.store.get(run_id), first_of(run_id)
        require_same_workflow(run_id, saved.program, program)
        require_same_tenant(run_id, saved.settings, given)
        check_reuse(program, reuse)
        options, _ = restore(saved.settings, given, program, Result(run_id=run_id, status="running"))
        reuse = replace(reuse, fresh=reuse.fresh or not is_owner(saved.settings, given))
        # With two of a family at work, each might find that a tool has not run yet.
        async with self.store.claim(f"{first}-rerun"):
            new_id, reuse = next_rerun(
                run_id, await self.store.ids_from([first]), reuse, related_runs(saved.settings)
            )
            if busy := await self.store.database.claimed(reuse.runs):
                raise RunBusyError(min(busy))
            options = replace(options, reuse=reuse, repeat_tools=given.repeat_tools, salt=given.salt)
            yield saved.input, options, new_id

    async def submit(self, program: Program, input: Json, options: Options, run_id: str) -> Result | None:
        while (saved := await self.store.find(run_id)) is None:
            try:
                async with self.store.claim(run_id) as claim:
                    if await self.find(run_id) is None:
                        await self.store.add(claim, run_id, program, input, saved_settings(options))
                        return None
            except RunBusyError:
                # Another process is saving the same run.
                await asyncio.sleep(_SOON)
        require_same_run(run_id, saved.program, saved.input, program, input)
        return saved.result

    async def advance(self, run_id: str, options: Options) -> Result:
        async def advance(claim: Claim) -> Result:
            saved = await self.store.get(run_id)
            # Another process may have seen to it since it was found.
            if saved.result.status != "running" and not await self.store.is_due(run_id):
                return saved.result
            return await self._go_on(claim, saved, options, SILENCE)

        return await self._claimed(run_id, options, advance)

    async def orphaned(self, prefix: str, known: Container[str]) -> list[str]:
        due = [run_id for run_id in await self.store.due(prefix) if run_id not in known]
        claimed = await self.store.database.claimed(due)
        return [run_id for run_id in due if run_id not in claimed]

    async def drafts(self, run_id: str) -> list[Draft]:
        return load_drafts(await self.store.database.drafts(run_id))

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        async def resume(claim: Claim) -> Result:
            return await self._go_on(claim, await self.store.get(run_id), options, reply)

        return await self._claimed(run_id, options, resume)

    async def page(self, which: RunFilter, order: Order, after: str | None, limit: int) -> Page:
        return await self.store.page(which, order, after, limit)

    async def read(self, run_id: str) -> Result:
        if result := await self.find(run_id):
            return result
        raise await self.store.unknown(run_id)

    async def find(self, run_id: str) -> Result | None:
        return await self.store.result_of(run_id)

    async def record(self, run_id: str) -> RunRecord:
        saved = await self.store.get(run_id)
        return saved.record(await self.store.entries(saved))

    async def cancel(self, run_id: str) -> Result:
        async with self.store.claim(run_id, by_force=True) as claim:
            saved = await self.store.get(run_id)
            if saved.result.status in ("completed", "degraded"):
                raise RunConflictError(f"The run `{run_id}` has already ended.")
            result = stopped(saved.result)
            await self.store.settle(await self.store.journal(claim, saved), result)
            return result

    async def beginnings(self, prefix: str, length: int) -> list[str]:
        return await self.store.beginnings(prefix, length)

    async def reusable_runs(self, stems: Collection[str]) -> list[str]:
        known = await self.store.ids_from(stems)
        related = related_runs(await self.store.settings_of(known[0])) if known else ()
        return list(dict.fromkeys([*known, *related]))

    async def reusable_input(self, run_id: str) -> Json:
        saved = await self.store.find(run_id)
        return saved.input if saved else None

    def as_found(self, saved: Program) -> Program:
        """In the folder where its project lies today."""
        beside = self.store.path.absolute().parents[:2] if self.store.path else ()
        return as_found(saved, Path(), *beside)

    async def _claimed(
        self, run_id: str, options: Options, work: Callable[[Claim], Awaitable[Result]]
    ) -> Result:
        """Raises `RunBusyError` only if the work has not begun."""
        claim = None
        try:
            async with self.store.claim(run_id) as claim:
                return await work(claim)
        except RunBusyError:
            if claim is None or not claim.is_lost:
                raise
        # Whoever takes a claim in order to cancel the run writes that next.
        for _ in range(10):
            if (result := await self.read(run_id)).status == "cancelled":
                if options.on_event:
                    options.on_event(RunFinished(run_id=run_id, result=result))
                return result
            await asyncio.sleep(_SOON * 10)
        lost = f"Another process has taken over the run `{run_id}`, as this one was out of touch."
        if self._queued:
            # No caller is there to be told.
            _log.warning(lost)
        raise RunConflictError(lost)

    async def _begin(
        self, claim: Claim, program: Program, input: Json, options: Options, run_id: str
    ) -> Result:
        journal = await self.store.add(claim, run_id, program, input, saved_settings(options))
        return await self._execute(program, input, options, run_id, journal)

    async def _go_on(self, claim: Claim, saved: SavedRun, given: Options, reply: Reply) -> Result:
        earlier = saved.result
        require_same_tenant(earlier.run_id, saved.settings, given)
        if given.workflow:
            require_same_workflow(earlier.run_id, saved.program, given.workflow)
        if earlier.has_ended:
            if owner_of(given):
                require_owner(earlier.run_id, saved.settings, given)
            reply.addressed(saved.record(await self.store.entries(saved) if reply.is_given else {}))
            if given.on_event:
                given.on_event(RunFinished(run_id=earlier.run_id, result=earlier))
            return earlier
        journal = await self.store.journal(claim, saved)
        answers = reply.addressed(saved.record(journal.entries))
        if refused := as_changed(earlier, journal.entries):
            # Nothing is written, so its own release can still open it. Only a server's queue needs an end.
            if not self._queued:
                if given.on_event:
                    given.on_event(RunFinished(run_id=earlier.run_id, result=refused))
                return refused
            if reply.is_given:
                raise RunConflictError(f"The answer was not taken. {refused.error}")
        program = as_loaded(saved.program, given.workflow) if given.workflow else self.as_found(saved.program)
        options, settings = restore(saved.settings, given, program, earlier)
        check_options(program, options)
        options.reuse = followed_by(options.reuse, await self.store.reopen(journal, program, settings))
        begun = earlier.status != "running" or bool(journal.entries)
        return await self._execute(
            program,
            saved.input,
            options,
            earlier.run_id,
            journal,
            answers if begun else None,
            bool(earlier.waiting),
        )

    async def _execute(
        self,
        program: Program,
        input: Json,
        options: Options,
        run_id: str,
        journal: StoredJournal,
        answers: Answers | None = None,
        waited: bool = False,
    ) -> Result:
        def on_interrupt(result: Result) -> None:
            # The store's own failure may be what interrupted the run.
            with suppress(StoreError):
                self.store.settle_last(journal, result)

        database = self.store.database
        result = await execute(
            program,
            input,
            fenced(options, journal, answers or {}) if database.is_remote else options,
            run_id,
            journal,
            answers,
            waited,
            None if self._queued else on_interrupt,
            database.hash_key,
            self.store.reusable,
        )
        await self.store.settle(journal, result)
        return Continuation(options, database.home).attach(result)
