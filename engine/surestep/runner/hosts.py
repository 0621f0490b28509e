"""A host carries runs out and keeps them by id: a store does, and so does Temporal."""

import json
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, Protocol

from surestep.diagnostics import did_you_mean
from surestep.errors import RunConflictError, UsageError
from surestep.live.port import Answers
from surestep.run.effects import Returned, Unanswered
from surestep.run.events import Event
from surestep.run.result import Result
from surestep.runner.options import Options
from surestep.spec.compiled import Program
from surestep.values import Json, NotJsonError, to_json

NO_ANSWER: Any = object()
"""None can be an answer."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A person's word on a waiting run. By default, none."""

    answer: object = NO_ANSWER
    decline: bool = False
    wait: str | None = None

    def addressed(self, result: Result) -> Answers:
        wait, ids = self.wait, [one.id for one in result.waiting]
        if self.answer is NO_ANSWER and not self.decline:
            if wait is not None:
                raise UsageError(f"Give an answer for the wait `{wait}`, or decline it.")
            return {}
        if self.decline and self.answer is not NO_ANSWER:
            raise UsageError("Give an answer or decline, not both.")
        if not ids:
            raise RunConflictError(
                f"The run `{result.run_id}` is not waiting for an answer: it is {result.status}."
            )
        if wait is None and len(ids) > 1:
            shown = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
            raise UsageError(
                f"The run has {len(ids)} waits. Name one with --wait (`wait=` in Python): {shown}"
            )
        if wait is not None and wait not in ids:
            raise RunConflictError(f"The run has no open wait `{wait}`.{did_you_mean(wait, ids)}")
        try:
            return {
                wait or ids[0]: Unanswered("declined") if self.decline else Returned(to_json(self.answer))
            }
        except NotJsonError as error:
            raise UsageError(f"The answer is not JSON: {error.problem}") from None


SILENCE = Reply()


class Host(Protocol):
    """An unknown id raises `UnknownRunError`, and a run that another is working on `RunBusyError`."""

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        """Runs until the run ends or waits. With the id of an earlier run, it goes on with that one."""

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        """A run that has ended gives its result again."""

    async def read(self, run_id: str) -> Result: ...

    async def program(self, run_id: str) -> Program:
        """The workflow as it was saved with the run."""

    async def events(self, run_id: str) -> list[Event]:
        """All that has happened so far, retold from the journal."""


class DurableHost(Host, Protocol):
    async def cancel(self, run_id: str) -> Result: ...


class QueueingHost(DurableHost, Protocol):
    """What a server needs, to accept a run now and see it through later."""

    async def submit(self, program: Program, input: Json, options: Options, run_id: str) -> Result | None:
        """Keeps a new run, for `attend` to see through. Where the id is taken, gives that run's result.

        `input` has passed `admit_input`.
        """

    async def attend(self, run_id: str, options: Options) -> Result:
        """Like `resume`, for a run that needs nobody's word. A failed one is left as it is."""

    async def find(self, run_id: str) -> Result | None: ...

    async def unattended(self, prefix: str, known: Container[str]) -> list[str]:
        """The ids with this prefix, not in `known`, of runs that should go on and that nobody works on."""


def require_same_run(run_id: str, saved_name: str, saved_input: Json, program: Program, input: Json) -> None:
    if saved_name != program.flow.name:
        raise RunConflictError(f"The id `{run_id}` belongs to a run of the workflow `{saved_name}`.")
    if json.dumps(saved_input, sort_keys=True) != json.dumps(input, sort_keys=True):
        raise RunConflictError(f"The id `{run_id}` belongs to a run with another input.")
