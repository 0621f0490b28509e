"""Runs that are carried out in this process and kept in a store."""

import asyncio
from collections.abc import Container
from contextlib import suppress
from dataclasses import replace

from surestep.errors import RunBusyError, RunConflictError
from surestep.run.events import Event, RunFinished
from surestep.run.interpreter import admit_input
from surestep.run.result import Result, stopped
from surestep.runner.hosts import SILENCE, Reply, require_same_run
from surestep.runner.options import Options, check_options, checked_run_id, restored, saved_settings
from surestep.runner.session import execute, retell
from surestep.spec.compiled import Program
from surestep.store.runs import SavedRun, Store
from surestep.values import Json


class StoreHost:
    def __init__(self, store: Store) -> None:
        self.store = store

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        check_options(program, options)
        admitted = admit_input(program.flow, input)
        chosen_id = checked_run_id(run_id)
        with self.store.claim(chosen_id):
            if run_id is not None and (saved := self.store.find(run_id)):
                require_same_run(run_id, saved.program.flow.name, saved.input, program, admitted)
                return await self._go_on(saved, options, SILENCE)
            journal = self.store.add(chosen_id, program, admitted, saved_settings(options))
            result = await execute(program, admitted, options, chosen_id, journal)
            self.store.settle(journal.number, result)
            return result

    async def submit(self, program: Program, input: Json, options: Options, run_id: str) -> Result | None:
        while (saved := self.store.find(run_id)) is None:
            try:
                with self.store.claim(run_id):
                    if self.store.find(run_id) is None:
                        self.store.add(run_id, program, input, saved_settings(options))
                        return None
            except RunBusyError:
                # Another process is saving the same run.
                await asyncio.sleep(0.01)
        require_same_run(run_id, saved.program.flow.name, saved.input, program, input)
        return saved.result

    async def attend(self, run_id: str, options: Options) -> Result:
        with self.store.claim(run_id):
            saved = self.store.get(run_id)
            if saved.result.status not in ("running", "waiting"):
                return saved.result
            return await self._go_on(saved, options, SILENCE)

    async def unattended(self, prefix: str, known: Container[str]) -> list[str]:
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

    async def program(self, run_id: str) -> Program:
        return self.store.get(run_id).program

    async def events(self, run_id: str) -> list[Event]:
        saved = self.store.get(run_id)
        outcomes = self.store.journal(saved).outcomes
        return await retell(saved.program, saved.input, saved.settings["limits"], outcomes, saved.result)

    async def cancel(self, run_id: str) -> Result:
        with self.store.claim(run_id):
            saved = self.store.get(run_id)
            if saved.result.status in ("completed", "degraded"):
                raise RunConflictError(f"The run `{run_id}` has already ended.")
            result = stopped(saved.result)
            self.store.settle(saved.number, result)
            return result

    async def _go_on(self, saved: SavedRun, options: Options, reply: Reply) -> Result:
        earlier = saved.result
        answers = reply.addressed(earlier)
        if earlier.status in ("completed", "degraded", "cancelled"):
            if options.on_event:
                options.on_event(RunFinished(run_id=earlier.run_id, result=earlier))
            return earlier
        options = replace(options, **restored(saved.settings, options))
        check_options(saved.program, options)
        journal = self.store.reopen(saved, saved_settings(options))
        begun = earlier.status != "running" or bool(journal.outcomes)
        waited = bool(earlier.waiting)
        result = await execute(
            saved.program, saved.input, options, earlier.run_id, journal, answers if begun else None, waited
        )
        self.store.settle(saved.number, result)
        return result
