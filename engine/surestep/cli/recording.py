"""`run --record`."""

from pathlib import Path

from surestep.cli.console import printable, stderr
from surestep.errors import SurestepError, UsageError
from surestep.hosts.options import Options
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program
from surestep.values import Json


class Recording:
    def __init__(self, path: Path, workflow: Path, program: Program, temporal: str | None) -> None:
        from surestep.testing.recording import Recorder

        if temporal is not None:
            raise UsageError(
                "--record needs the run in this process, so it does not combine with --temporal."
            )
        self._recorder = Recorder(path, workflow, program)
        self.watching = self._recorder.watching

    async def save(self, input: Json, options: Options, result: Result) -> bool:
        try:
            stderr.print(printable(await self._recorder.save(input, options, result)))
        except (SurestepError, OSError) as error:
            stderr.print(printable(f"error: Nothing was recorded. {error}"), style="red")
            return False
        return True
