"""Runs that are kept in this process alone."""

from surestep.errors import UnknownRunError
from surestep.run.events import Event
from surestep.run.result import Result
from surestep.runner.hosts import SILENCE, Reply
from surestep.runner.options import Options
from surestep.runner.session import Continuation, continuation_of, resume_in_memory, retell, start_in_memory
from surestep.spec.compiled import Program


class MemoryHost:
    """A host for a command that sees one run through: it keeps all that it is given."""

    def __init__(self) -> None:
        self._results: dict[str, Result] = {}

    async def start(
        self, program: Program, input: object, options: Options, run_id: str | None = None
    ) -> Result:
        return self._keep(await start_in_memory(program, input, options, run_id))

    async def resume(self, run_id: str, options: Options, reply: Reply = SILENCE) -> Result:
        return self._keep(await resume_in_memory(await self.read(run_id), options, reply))

    async def read(self, run_id: str) -> Result:
        if run_id not in self._results:
            raise UnknownRunError(f"There is no run `{run_id}`.")
        return self._results[run_id]

    async def program(self, run_id: str) -> Program:
        return (await self._continuation(run_id)).program

    async def events(self, run_id: str) -> list[Event]:
        result, run = await self.read(run_id), await self._continuation(run_id)
        return await retell(run.program, run.input, run.options.limits, run.journal.outcomes, result)

    async def _continuation(self, run_id: str) -> Continuation:
        continuation = continuation_of(await self.read(run_id))
        assert continuation
        return continuation

    def _keep(self, result: Result) -> Result:
        self._results[result.run_id] = result
        return result
