"""A host carries runs out and keeps them by id: a store does, and so does Temporal."""

from collections.abc import Collection, Container, Iterator
from typing import NamedTuple, Protocol

from surestep.hosts.answers import SILENCE, Reply
from surestep.hosts.listing import Order, Page, RunFilter
from surestep.hosts.options import Options, Reuse
from surestep.hosts.replay import RunRecord
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program
from surestep.values import Json


class Draft(NamedTuple):
    """What a reply that is still under way has shown."""

    key: str
    """Where the journal will have the reply."""
    step: str
    visit: str
    text: str
    value: Json


class Host(Protocol):
    """An unknown id raises `UnknownRunError`, and a run that another is working on `RunBusyError`."""

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        """Runs until the run ends or waits. With the id of an earlier run, it goes on with that one."""

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        """A run that has ended gives its result again."""

    async def read(self, run_id: str) -> Result: ...

    async def record(self, run_id: str) -> RunRecord: ...


class DurableHost(Host, Protocol):
    async def find(self, run_id: str) -> Result | None: ...

    async def cancel(self, run_id: str) -> Result: ...

    async def start_anew(
        self, program: Program, input: object, options: Options, ids: Iterator[str], reuse: Reuse
    ) -> Result:
        """A new run, under the first of these ids that no other has. It also reuses those that it passes."""

    async def beginnings(self, prefix: str, length: int) -> list[str]:
        """The distinct first `length` characters of the reusable runs' ids with this prefix."""

    async def reusable_runs(self, stems: Collection[str]) -> list[str]:
        """The ids that are a stem or go on from one, the newest first. Then those that it knows of."""

    async def reusable_input(self, run_id: str) -> Json:
        """None unless that run can be reused."""


class QueueingHost(DurableHost, Protocol):
    """What a server needs, to accept a run now and see it through later."""

    async def submit(self, program: Program, input: Json, options: Options, run_id: str) -> Result | None:
        """Keeps a new run, for `advance` to see through. Where the id is taken, gives that run's result.

        `input` has passed `admit_input`.
        """

    async def submit_rerun(self, program: Program, run_id: str, given: Options, reuse: Reuse) -> str:
        """Keeps a new run on that run's input, for `advance` to see through. Gives its id."""

    async def page(self, which: RunFilter, order: Order, after: str | None, limit: int) -> Page: ...

    async def advance(self, run_id: str, options: Options) -> Result:
        """Like `resume`, for a run that needs nobody's word. A failed one is left as it is."""

    async def orphaned(self, prefix: str, known: Container[str]) -> list[str]:
        """The ids with this prefix, not in `known`, of runs that should go on and that nobody works on."""

    async def drafts(self, run_id: str) -> list[Draft]:
        """Of the process that works on the run, where the host can pass them on."""
