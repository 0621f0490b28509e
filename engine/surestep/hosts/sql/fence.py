"""The port of a run whose store is on another machine."""

from dataclasses import replace
from datetime import UTC, datetime

from surestep.adapters.port import Answers, answer_to
from surestep.hosts.options import Options
from surestep.hosts.sql.journal import StoredJournal
from surestep.interpreter.effects import ClockReading, Effect, Outcome, Port, Returned, Wait


def fenced(options: Options, journal: StoredJournal, answers: Answers) -> Options:
    def intercept(port: Port) -> Port:
        # Innermost, since a throttle may hold a call back for long.
        port = _FencedPort(port, journal, answers)
        return options.intercept(port) if options.intercept else port

    return replace(options, intercept=intercept)


class _FencedPort:
    """Begins nothing once the run may have been taken over, and tells the time as all replicas do."""

    def __init__(self, port: Port, journal: StoredJournal, answers: Answers) -> None:
        self._port = port
        self._journal = journal
        self._answers = answers

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Wait | ClockReading):
            now = datetime.fromtimestamp(self._journal.clock(), UTC)
            return (
                answer_to(effect, self._answers, now)
                if isinstance(effect, Wait)
                else Returned(now.isoformat())
            )
        await self._journal.claim.require()
        return await self._port.perform(effect)
