"""Runs that are carried out by Temporal workers, and kept by the server."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Container, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from temporalio.client import Client, WorkflowExecution, WorkflowExecutionStatus, WorkflowUpdateFailedError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from surestep.errors import RunBusyError, RunConflictError, UnknownRunError, UsageError
from surestep.events import RunFinished
from surestep.hosts.answers import SILENCE, Reply
from surestep.hosts.listing import Order, Page, RunFilter, RunSummary
from surestep.hosts.options import Options, Reuse, check_options, checked_run_id
from surestep.hosts.projects import require_same_run
from surestep.hosts.protocol import Draft
from surestep.hosts.replay import RunRecord
from surestep.hosts.settings import restore, saved_settings
from surestep.hosts.temporal import listing
from surestep.hosts.temporal.connection import chosen_task_queue, connect, explained, worker_timeout
from surestep.hosts.temporal.following import Follower, WorkerHint
from surestep.hosts.temporal.payloads import encode, require_room
from surestep.hosts.temporal.reading import Execution, beginning, closing_event, ending, query
from surestep.hosts.temporal.state import ID_PREFIX, MEMO, UPDATE, WORKFLOW, Job, Resumption, State
from surestep.interpreter.loop import admit_input
from surestep.interpreter.result import Result, under_way
from surestep.spec.bundles import pack, unpack
from surestep.spec.compiled import Program
from surestep.telemetry.observer import current_traceparent, observed
from surestep.values import Json


@dataclass(slots=True)
class _Found:
    execution: Execution
    job: Job
    state: State
    """While it is running, its journal and settings may be behind."""


class TemporalHost:
    """A run goes on without its caller. Asking to go on with one that is running waits for its result."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.task_queue = chosen_task_queue(None)
        self._timeout = worker_timeout()
        self._hint = WorkerHint(address, self.task_queue)
        self._client: Client | None = None
        self._connecting = asyncio.Lock()
        self._submitted: dict[str, tuple[str, Execution]] = {}
        """By a run's id, with its workflow's name."""

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        check_sendable(options)
        check_options(program, options)
        admitted, run_id = admit_input(program.flow, input), checked_run_id(run_id)
        return await observed(program.flow.name, run_id, self._start(program, admitted, options, run_id))

    async def _start(self, program: Program, input: Json, options: Options, run_id: str) -> Result:
        async with self._server() as client:
            run = await self._begin(client, program, input, options, run_id)
            if isinstance(run, _Found):
                return await self._go_on(client, run, options, SILENCE)
            return await self._follow(client, run, 0, options)

    async def submit(self, program: Program, input: Json, options: Options, run_id: str) -> Result | None:
        check_sendable(options)
        async with self._server() as client:
            run = await self._begin(client, program, input, options, run_id)
        if isinstance(run, _Found):
            return run.state.result
        self._submitted[run_id] = program.flow.name, run
        return None

    async def submit_rerun(self, program: Program, run_id: str, given: Options, reuse: Reuse) -> str:
        raise RunConflictError("A run on Temporal cannot be rerun. Start a new one.")

    async def page(self, which: RunFilter, order: Order, after: str | None, limit: int) -> Page:
        """It tells workflows apart only by the prefixes of their ids."""
        async with self._server() as client:
            lister = listing.longest_waiting if order == "longest_waiting" else listing.newest
            executions, following = await lister(client, which, after, limit)
            summaries = await asyncio.gather(*(self._summary(client, one) for one in executions))
        return Page([one for one in summaries if one], following)

    async def _summary(self, client: Client, execution: WorkflowExecution) -> RunSummary | None:
        """None for a run that is listed, but has passed its retention."""
        run_id, status = execution.id.removeprefix(ID_PREFIX), await listing.status_of(execution)
        try:
            async with self._existing(client, run_id):
                job, state = await beginning(
                    client.get_workflow_handle(execution.id, run_id=execution.run_id)
                )
        except UnknownRunError:
            return None
        # A run continues as new when it stops to wait, unless its journal is too big for that.
        waiting = state.result.waiting if status == "waiting" else []
        began = min((entry.started for entry in state.entries.values()), default=None)
        return RunSummary(
            run_id=run_id,
            workflow=job.name,
            status=status,
            created=execution.start_time if began is None else datetime.fromtimestamp(began, UTC),
            updated=listing.changed(execution),
            deadline=min((wait.deadline for wait in waiting if wait.deadline), default=None),
            asked=execution.start_time if waiting else None,
            waiting=waiting,
            is_unattended=False,
        )

    async def advance(self, run_id: str, options: Options) -> Result:
        async with self._server() as client:
            if submitted := self._submitted.pop(run_id, None):
                name, execution = submitted
                return await observed(name, run_id, self._follow(client, execution, 0, options))
            found = await self._find(client, run_id)
            if not found.state.running:
                return found.state.result
            return await self._go_on(client, found, options, SILENCE)

    async def orphaned(self, prefix: str, known: Container[str]) -> list[str]:
        """There are none: workers see to running runs, and timers to deadlines."""
        return []

    async def drafts(self, run_id: str) -> list[Draft]:
        return []

    async def start_anew(
        self, program: Program, input: object, options: Options, ids: Iterator[str], reuse: Reuse
    ) -> Result:
        while await self.find(run_id := next(ids)):
            pass
        return await self.start(program, input, options, run_id)

    async def beginnings(self, prefix: str, length: int) -> list[str]:
        """Workers can't read another run, so none can be reused."""
        return []

    async def reusable_runs(self, stems: Collection[str]) -> list[str]:
        return []

    async def reusable_input(self, run_id: str) -> Json:
        return None

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        check_sendable(options)
        async with self._server() as client:
            found = await self._find(client, run_id)
            work = self._go_on(client, found, options, reply)
            return await observed(found.job.name, run_id, work, found.state.settings.get("trace"))

    async def read(self, run_id: str) -> Result:
        async with self._server() as client:
            result = (await self._find(client, run_id)).state.result
        if result.status not in ("running", "waiting"):
            self._submitted.pop(run_id, None)
        return result

    async def find(self, run_id: str) -> Result | None:
        with suppress(UnknownRunError):
            return await self.read(run_id)
        return None

    async def record(self, run_id: str) -> RunRecord:
        async with self._server() as client:
            return await self._record(await self._find(client, run_id))

    async def cancel(self, run_id: str) -> Result:
        """It stops a running run too, and the calls that it has under way."""
        async with self._server() as client:
            found = await self._find(client, run_id)
            state = found.state
            if not state.closed:
                with suppress(UnknownRunError):
                    async with self._existing(client, run_id) as latest:
                        await latest.cancel()
                follower = Follower(client, self._hint, state.stretch, None)
                state = await follower.follow(found.execution, to_the_close=True)
        if state.result.status != "cancelled":
            raise RunConflictError(f"The run `{run_id}` has already ended.")
        return state.result

    async def _begin(
        self, client: Client, program: Program, input: Json, options: Options, run_id: str
    ) -> Execution | _Found:
        """The new run, or the one that has the id already."""
        digest, bundle = pack(program)
        job = Job(run_id=run_id, name=program.flow.name, digest=digest, bundle=bundle, input=input)
        state = _first_state(run_id, options)
        arguments = encode(job.model_dump()), encode(state.to_json())
        require_room("The workflow's files and the input", *arguments)
        try:
            started = await client.start_workflow(
                WORKFLOW,
                args=arguments,
                id=ID_PREFIX + run_id,
                task_queue=self.task_queue,
                task_timeout=self._timeout,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                memo=state.memo(),
                static_summary=job.name[:50],
            )
        except WorkflowAlreadyStartedError:
            found = await self._find(client, run_id)
            require_same_run(run_id, unpack(found.job.bundle), found.job.input, program, input)
            return found
        return client.get_workflow_handle(started.id, run_id=started.result_run_id)

    async def _follow(self, client: Client, execution: Execution, stretch: int, options: Options) -> Result:
        return (await Follower(client, self._hint, stretch, options.on_event).follow(execution)).result

    async def _go_on(self, client: Client, found: _Found, options: Options, reply: Reply) -> Result:
        state, run_id = found.state, found.job.run_id
        if state.running and reply != SILENCE:
            raise RunBusyError(run_id)
        answers = reply.addressed(await self._record(found)) if reply != SILENCE else {}
        if state.closed:
            if options.on_event:
                options.on_event(RunFinished(run_id=run_id, result=state.result))
            return state.result
        stretch = state.stretch
        if not state.running:
            program = unpack(found.job.bundle)
            options, _ = restore(state.settings, options, program, state.result)
            check_options(program, options)
            resumption = Resumption(after=stretch, settings=_settings(options), answers=dict(answers))
            await self._send(client, run_id, resumption)
            stretch += 1
        return await self._follow(client, found.execution, stretch, options)

    async def _send(self, client: Client, run_id: str, resumption: Resumption) -> None:
        update = encode(resumption.model_dump())
        require_room("The answer", update)
        try:
            # To the latest execution, which refuses it at once if somebody else came first.
            async with self._existing(client, run_id) as latest:
                await self._hint.if_slow(latest.execute_update(UPDATE, update))
        except (WorkflowUpdateFailedError, UnknownRunError):
            raise RunBusyError(run_id) from None

    async def _find(self, client: Client, run_id: str) -> _Found:
        async with self._existing(client, run_id) as latest:
            description = await latest.describe()
        execution = client.get_workflow_handle(description.id, run_id=description.run_id)
        if description.status == WorkflowExecutionStatus.CONTINUED_AS_NEW:
            return await self._find(client, run_id)
        job, state = await beginning(execution)
        memo = await description.memo_value(MEMO)
        if description.status != WorkflowExecutionStatus.RUNNING:
            state = (await self._hint.if_slow(ending(execution, await closing_event(execution)))).state
        elif memo["status"] == "running":
            state.stretch, state.result = memo["stretch"], under_way(state.result)
        elif state.running or memo["stretch"] != state.stretch:
            state = await self._ask_worker(execution)
        return _Found(execution, job, state)

    async def _record(self, found: _Found) -> RunRecord:
        job, state = found.job, found.state
        if state.running or state.abridged:
            state = await self._ask_worker(found.execution)
        await state.migrate(job, time.time(), state.result)
        return state.record(job)

    async def _ask_worker(self, execution: Execution) -> State:
        return State.from_json(await self._hint.if_slow(query(execution, "state")))

    @asynccontextmanager
    async def _existing(self, client: Client, run_id: str) -> AsyncIterator[Execution]:
        try:
            yield client.get_workflow_handle(ID_PREFIX + run_id)
        except RPCError as error:
            if error.status not in (RPCStatusCode.NOT_FOUND, RPCStatusCode.INVALID_ARGUMENT):
                raise
            raise UnknownRunError(
                f"There is no run `{run_id}` in the namespace `{client.namespace}` at {self.address}."
            ) from None

    @asynccontextmanager
    async def _server(self) -> AsyncIterator[Client]:
        if self._client is None:
            async with self._connecting:
                self._client = self._client or await connect(self.address)
        with explained(self._client):
            yield self._client


def check_sendable(options: Options) -> None:
    local = {
        "a model object": options.model is not None and not isinstance(options.model, str),
        "--api-key, which its history would keep": options.api_key,
        "a model object in `models`": not all(isinstance(one, str) for one in options.models.values()),
        "`env`, whose keys its history would keep": options.env is not None,
        "`context`": options.context is not None,
        "`tenant`": options.tenant,
        "`tools`": options.tools,
        "`on_response`": options.on_response,
        "`output_models`": options.output_models,
        "anything that scripts, records or throttles calls": options.intercept,
    }
    for what, given in local.items():
        if given:
            raise UsageError(f"A run on Temporal cannot use {what}: its calls are made by a worker.")
    if saved_settings(options)["api_base_withheld"]:
        raise UsageError(
            "This --api-base may hold a secret, and Temporal would keep it in the run's history. Set it in "
            'the worker\'s environment, and name it in the workflow: `api_base: "{{ env.NAME }}"`.'
        )


def _first_state(run_id: str, options: Options) -> State:
    return State(settings=_settings(options), result=Result(run_id=run_id, status="running"))


def _settings(options: Options) -> Json:
    traceparent = current_traceparent()
    return {**saved_settings(options), "mode": options.mode} | ({"trace": traceparent} if traceparent else {})
