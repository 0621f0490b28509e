"""Runs that are carried out in this process and kept in a store."""

import asyncio
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from surestep.adapters.port import Answers
from surestep.errors import RunBusyError, RunConflictError, StoreError
from surestep.events import RunFinished
from surestep.hosts.answers import SILENCE, Reply
from surestep.hosts.memory import Continuation
from surestep.hosts.options import Options, Reuse, check_options, checked_run_id
from surestep.hosts.owners import is_owner, owner_of, require_owner, require_same_tenant
from surestep.hosts.projects import as_found, as_loaded, require_same_workflow
from surestep.hosts.protocol import require_same_run
from surestep.hosts.replay import RunRecord
from surestep.hosts.reuse import check_reuse, first_of, next_rerun
from surestep.hosts.session import execute
from surestep.hosts.settings import related_runs, restore, saved_settings
from surestep.hosts.sql.journal import StoredJournal
from surestep.hosts.sql.runs import SavedRun, Store
from surestep.interpreter.loop import admit_input
from surestep.interpreter.result import Result, stopped
from surestep.spec.compiled import Program
from surestep.values import Json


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
        with self.store.claim(chosen_id):
            if run_id is not None and (saved := self.store.find(run_id)):
                require_owner(run_id, saved.settings, options)
                require_same_run(run_id, saved.program, saved.input, program, admitted)
                return await self._go_on(saved, replace(options, workflow=program), SILENCE)
            journal = await self.store.add(chosen_id, program, admitted, saved_settings(options))
            return await self._execute(program, admitted, options, chosen_id, journal)

    async def rerun(self, program: Program, run_id: str, given: Options, reuse: Reuse) -> Result:
        """A new run of `program` on that run's input, with its options unless others are given."""
        saved, first = self.store.get(run_id), first_of(run_id)
        require_same_workflow(run_id, saved.program, program)
        require_same_tenant(run_id, saved.settings, given)
        check_reuse(program, reuse)
        options, _ = restore(saved.settings, given, program, Result(run_id=run_id, status="running"))
        reuse = replace(reuse, fresh=reuse.fresh or not is_owner(saved.settings, given))
        # With two of a family at work, each might find that a tool has not run yet.
        with self.store.claim(f"{first}-rerun"):
            new_id, reuse = next_rerun(
                run_id, self.store.ids_from([first]), reuse, related_runs(saved.settings)
            )
            for earlier in reuse.runs:
                with self.store.claim(earlier):
                    pass
            options = replace(options, reuse=reuse, repeat_tools=given.repeat_tools, salt=given.salt)
            return await self.start(program, saved.input, options, new_id)

    async def submit(self, program: Program, input: Json, options: Options, run_id: str) -> Result | None:
        while (saved := self.store.find(run_id)) is None:
            try:
                with self.store.claim(run_id):
                    if self.store.find(run_id) is None:
                        await self.store.add(run_id, program, input, saved_settings(options))
                        return None
            except RunBusyError:
                # Another process is saving the same run.
                await asyncio.sleep(0.01)
        require_same_run(run_id, saved.program, saved.input, program, input)
        return saved.result

    async def advance(self, run_id: str, options: Options) -> Result:
        with self.store.claim(run_id):
            saved = self.store.get(run_id)
            if saved.result.status not in ("running", "waiting"):
                return saved.result
            return await self._go_on(saved, options, SILENCE)

    async def orphaned(self, prefix: str, known: Container[str]) -> list[str]:
        found = []
        for run_id in self.store.due(prefix):
            if run_id not in known:
                with suppress(RunBusyError), self.store.claim(run_id):
                    found.append(run_id)
        return found

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        with self.store.claim(run_id):
            return await self._go_on(self.store.get(run_id), options, reply)

    async def read(self, run_id: str) -> Result:
        return self.store.get(run_id).result

    async def find(self, run_id: str) -> Result | None:
        saved = self.store.find(run_id)
        return saved.result if saved else None

    async def record(self, run_id: str) -> RunRecord:
        saved = self.store.get(run_id)
        return saved.record((await self.store.journal(saved)).entries)

    async def cancel(self, run_id: str) -> Result:
        with self.store.claim(run_id):
            saved = self.store.get(run_id)
            if saved.result.status in ("completed", "degraded"):
                raise RunConflictError(f"The run `{run_id}` has already ended.")
            result = stopped(saved.result)
            await self.store.settle(await self.store.journal(saved), result)
            return result

    def as_found(self, saved: Program) -> Program:
        """In the folder where its project lies today."""
        return as_found(saved, Path(), *self.store.path.absolute().parents[:2])

    async def _go_on(self, saved: SavedRun, given: Options, reply: Reply) -> Result:
        earlier = saved.result
        require_same_tenant(earlier.run_id, saved.settings, given)
        if given.workflow:
            require_same_workflow(earlier.run_id, saved.program, given.workflow)
        if earlier.has_ended:
            if owner_of(given):
                require_owner(earlier.run_id, saved.settings, given)
            reply.addressed(saved.record({}))
            if given.on_event:
                given.on_event(RunFinished(run_id=earlier.run_id, result=earlier))
            return earlier
        journal = await self.store.journal(saved, to_go_on=True)
        answers = reply.addressed(saved.record(journal.entries))
        program = as_loaded(saved.program, given.workflow) if given.workflow else self.as_found(saved.program)
        options, settings = restore(saved.settings, given, program, earlier)
        check_options(program, options)
        await self.store.reopen(journal, program, settings)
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
                self.store.settle_now(journal, result)

        result = await execute(
            program,
            input,
            options,
            run_id,
            journal,
            answers,
            waited,
            None if self._queued else on_interrupt,
            self.store.hash_key,
            self.store.reusable,
        )
        await self.store.settle(journal, result)
        return Continuation(options, journal.database.real_path).attach(result)
