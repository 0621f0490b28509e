"""The runs of one workflow in one trial. With a store, each reuses what earlier evaluations paid for."""

from contextlib import ExitStack, closing
from dataclasses import replace

from surestep.batch.identity import RunIds
from surestep.batch.scratch import scratch_database
from surestep.batch.series import Series
from surestep.hosts.listing import TRIAL_PREFIX
from surestep.hosts.memory import start_in_memory
from surestep.hosts.options import Options
from surestep.hosts.protocol import DurableHost
from surestep.hosts.savings import Savings, was_held_back
from surestep.interpreter.result import Result
from surestep.rows.reader import Row
from surestep.spec.compiled import Program
from surestep.values import Json


class TrialRuns(ExitStack):
    def __init__(
        self, program: Program, options: Options, host: DurableHost | None, fresh: bool, savings: Savings
    ) -> None:
        super().__init__()
        self.held_back = 0
        self._program, self._host, self._savings = program, host, savings
        self._fresh = fresh or options.context is not None
        self._series = Series(host)
        if host:
            scratch = self.enter_context(closing(scratch_database()))
            self._ids = RunIds(program, options, f"eval of {program.flow.name}", scratch, prefix=TRIAL_PREFIX)
            self.enter_context(self._ids.in_use())

    async def start(self, input: Json, options: Options) -> Result:
        """Always a new run, so that all of it is judged by today's files and heard by the listener."""
        if self._host is None:
            return await start_in_memory(self._program, input, options)
        wanted = self._ids.next_for(Row(0, input))
        options = replace(options, on_reuse=self._savings.add, fingerprints=self._ids.fingerprints)
        run = await self._series.next_run(wanted, None, is_new=True, fresh=self._fresh)
        result = await run.start(self._host, self._program, input, options)
        if result.waiting:
            await self._host.cancel(result.run_id)  # Or it would lie among the questions for real people.
        self.held_back += was_held_back(result)
        return result
