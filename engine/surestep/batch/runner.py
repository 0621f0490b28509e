"""Runs rows under one pace and one budget."""

import logging
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

from surestep.adapters.descriptors import runs_that_fit
from surestep.batch.formats import RowResult
from surestep.batch.pace import Pace, PacedPort
from surestep.batch.pool import check_concurrency
from surestep.batch.readiness import require_prices, require_ready, warm_up
from surestep.batch.series import Series
from surestep.batch.spending import Meter, MeteredPort, Spending, total
from surestep.errors import InputError, RunConflictError, UnknownRunError, UsageError
from surestep.hosts.memory import Continuation, continuation_of
from surestep.hosts.options import Options, check_options
from surestep.hosts.protocol import DurableHost
from surestep.hosts.savings import Savings, was_held_back
from surestep.interpreter.result import Result, Usage
from surestep.rows.reader import Row
from surestep.spec.compiled import Program

_log = logging.getLogger("surestep")


@dataclass(frozen=True, slots=True)
class Job:
    row: Row
    run_id: str
    earlier: Usage | None = None
    """What an earlier invocation spent on it without finishing. The batch's spending already has it."""
    previous: str | None = None
    """The row's last run, as the output file has it."""
    anew: bool = False
    """Whether it gets a new run, which reuses nothing."""


class Batch:
    """With no `host`, runs are kept nowhere. A `remote` host makes its model calls out of our reach."""

    def __init__(
        self,
        program: Program,
        options: Options,
        host: DurableHost | None,
        *,
        concurrency: int,
        requests_per_minute: float | None = None,
        budget: Mapping[str, float] | None = None,
        remote: bool = False,
        fresh: bool = False,
    ) -> None:
        check_options(program, options)
        check_concurrency(concurrency)
        if remote and requests_per_minute is not None:
            raise UsageError(
                "--rpm cannot be kept with --temporal, where the workers make the requests. "
                "Lower --concurrency instead."
            )
        self.program = program
        self.options = options
        self.host = host
        self.concurrency = concurrency if remote else min(concurrency, runs_that_fit(program))
        if self.concurrency < concurrency:
            _log.warning("Only %d rows run at a time, to keep under `ulimit -n`.", self.concurrency)
        self.spending = Spending(budget or {})
        self.savings = Savings()
        self.held_back = 0
        """Rows that stopped before a tool that they had run before."""
        self.fresh = fresh or options.context is not None
        self.remote = remote
        self._pace = Pace(requests_per_minute)
        self.series = Series(host)

    async def get_ready(self) -> None:
        if not self.remote:
            await require_ready(self.program, self.options)
            await warm_up(self.program, self.options)
        if "cost" in self.spending.budget:
            self.spending.pricing = require_prices(self.program, self.options)

    async def run(self, job: Job) -> RowResult:
        if job.row.error is not None:
            return _failed(job, job.row.error)
        async with self.spending.admitted() if self.spending.budget else nullcontext():
            if refusal := self.spending.refusal():
                return await self._as_it_stands(job, refusal)
            try:
                return await self._start(job)
            except (InputError, RunConflictError) as error:
                return _failed(job, str(error))

    async def _start(self, job: Job) -> RowResult:
        meter = Meter(self.spending)
        options, anew = self.options, self.fresh or job.anew
        run = await self.series.next_run(job.run_id, job.previous, is_new=anew, fresh=anew)
        if not self.remote:
            # The budget is looked at after the wait for a turn, when the request is about to leave.
            options = replace(
                options,
                intercept=lambda port: PacedPort(MeteredPort(port, meter), self._pace),
                on_reuse=self.savings.add,
            )
        if self.host:
            meter.add(job.earlier if job.earlier and run.run_id == job.run_id else Usage())
        result = await run.start(self.host, self.program, job.row.value, options)
        self.held_back += was_held_back(result)
        self.spending.settle(result.usage, meter)
        usage = result.usage
        if meter.refused_calls:
            usage = usage.model_copy(update={"model_calls": usage.model_calls - meter.refused_calls})
        if job.earlier and not self.host:
            # It had to start afresh, and the output file is the only record of what that cost before.
            usage = total(job.earlier, usage)
        numbered = _numbered(job, result, usage)
        if continuation := continuation_of(result):
            Continuation(self.options, continuation.home).attach(numbered)
        return numbered

    async def _as_it_stands(self, job: Job, refusal: str) -> RowResult:
        if self.host and job.earlier and job.earlier.model_calls:
            with suppress(UnknownRunError):
                result = await self.host.read(job.run_id)
                if result.status not in ("running", "failed"):
                    return _numbered(job, result, result.usage)
        return _failed(job, refusal)


def _numbered(job: Job, result: Result, usage: Usage) -> RowResult:
    return RowResult(**{**vars(result), "usage": usage}, row=job.row.number, input=job.row.value)


def _failed(job: Job, error: str) -> RowResult:
    usage = job.earlier or Usage()
    return RowResult(
        row=job.row.number, input=job.row.value, run_id=job.run_id, status="failed", error=error, usage=usage
    )
