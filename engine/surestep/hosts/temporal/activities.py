"""The worker's side of the port: one activity, which performs an effect and gives its outcome.

A call that fails is an outcome too, so Temporal retries nothing but the loss of a worker.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from temporalio import activity
from temporalio.common import RawValue

from surestep.adapters.port import LivePort
from surestep.hosts import session
from surestep.hosts.options import Options
from surestep.hosts.projects import as_found
from surestep.hosts.temporal.messages import effect_from_json
from surestep.hosts.temporal.payloads import decode, encode, too_big
from surestep.hosts.temporal.reading import Execution, beginning, query
from surestep.hosts.temporal.state import ACTIVITY, ID_PREFIX
from surestep.interpreter.effects import Failed, Outcome, Port, ToolUse
from surestep.interpreter.journal import encode_outcome
from surestep.spec.bundles import unpack
from surestep.spec.compiled import Program
from surestep.telemetry.observer import observer_of
from surestep.values import Json, dump_json

BEATS_PER_TIMEOUT = 10
IDLE_SECONDS = 30
"""How long a run's connections and MCP servers outlast its latest call on this worker."""
_PROGRAMS_KEPT = 64


def open_live_port(program: Program, settings: Json) -> LivePort:
    options = Options(
        model=settings["model"],
        api_base=settings["api_base"],
        mode=settings["mode"],
        models=settings.get("models", {}),
        salt=settings.get("salt", ""),
    )
    return session.open_port(program, options)


@dataclass(slots=True)
class _Lease:
    port: LivePort
    users: int = 0
    expiry: asyncio.TimerHandle | None = None


class Effects:
    def __init__(self) -> None:
        self._programs: dict[str, Program] = {}
        self._leases: dict[str, _Lease] = {}
        self._closing: set[asyncio.Task[None]] = set()

    @activity.defn(name=ACTIVITY)
    async def perform(self, sent: RawValue) -> RawValue:
        beating = asyncio.create_task(_beat())
        try:
            return await self._perform(decode(sent.payload))
        finally:
            beating.cancel()

    async def aclose(self) -> None:
        for name in list(self._leases):
            self._expire(name)
        await asyncio.gather(*self._closing)

    async def _perform(self, order: Json) -> RawValue:
        info = activity.info()
        assert info.workflow_id
        execution = activity.client().get_workflow_handle(info.workflow_id, run_id=info.workflow_run_id)
        program = await self._program(order["digest"], execution)
        sent = order.get("effect") or await query(execution, "effect", order["key"])
        if sent is None:
            return _encoded(Failed("outage", "The run no longer needs this call."))
        effect = effect_from_json(order["key"], sent, program)
        async with self._port(info.workflow_id, program, order["settings"]) as port:
            observer = observer_of(program.flow.name, info.workflow_id.removeprefix(ID_PREFIX))
            watched = observer.watching(port, order["settings"].get("trace")) if observer else port
            outcome = _encoded(await watched.perform(effect))
        if reason := too_big("The result of the call", outcome):
            return _encoded(Failed("outage" if isinstance(effect, ToolUse) else "bad_request", reason))
        return outcome

    async def _program(self, digest: str, execution: Execution) -> Program:
        program = self._programs.pop(digest, None)
        if program is None:
            job, _ = await beginning(execution)
            program = await asyncio.to_thread(lambda: as_found(unpack(job.bundle), Path()))
        self._programs[digest] = program
        if len(self._programs) > _PROGRAMS_KEPT:
            del self._programs[next(iter(self._programs))]
        return program

    @asynccontextmanager
    async def _port(self, workflow_id: str, program: Program, settings: Json) -> AsyncIterator[Port]:
        """One port for a run's calls, as in any other host, so that an MCP server starts once."""
        name = dump_json([workflow_id, settings])
        if name not in self._leases:
            self._leases[name] = _Lease(open_live_port(program, settings))
        lease = self._leases[name]
        if lease.expiry:
            lease.expiry.cancel()
        lease.users += 1
        try:
            yield lease.port
        finally:
            lease.users -= 1
            if not lease.users:
                lease.expiry = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._expire, name)

    def _expire(self, name: str) -> None:
        lease = self._leases.pop(name)
        if lease.expiry:
            lease.expiry.cancel()
        closing = asyncio.create_task(lease.port.aclose())
        self._closing.add(closing)
        closing.add_done_callback(self._closing.discard)


def _encoded(outcome: Outcome) -> RawValue:
    return encode(encode_outcome(outcome).decode())


async def _beat() -> None:
    timeout = activity.info().heartbeat_timeout
    assert timeout
    while True:
        await asyncio.sleep(timeout.total_seconds() / BEATS_PER_TIMEOUT)
        activity.heartbeat()
