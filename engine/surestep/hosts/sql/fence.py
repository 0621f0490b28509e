"""What a run needs besides its journal when its store is on another machine."""

from dataclasses import replace
from datetime import UTC, datetime

from surestep.events import Event
from surestep.hosts.options import Options
from surestep.hosts.sql.drafts import Drafts
from surestep.hosts.sql.journal import StoredJournal
from surestep.interpreter.effects import (
    Answers,
    ClockReading,
    Effect,
    ModelCall,
    Outcome,
    Port,
    Returned,
    Wait,
    answer_to,
)


def fenced(options: Options, journal: StoredJournal, answers: Answers) -> Options:
    drafts, listener = Drafts(), options.on_event
    journal.claim.offer(drafts.dump)

    def intercept(port: Port) -> Port:
        # Innermost, since a throttle may hold a call back for long.
        port = _FencedPort(port, journal, answers, drafts)
        return options.intercept(port) if options.intercept else port

    def hear(event: Event) -> None:
        drafts.hear(event)
        if listener:
            listener(event)

    return replace(options, intercept=intercept, on_event=hear if listener else None)


class _FencedPort:
    """Begins nothing once the run may have been taken over, and tells the time as all replicas do."""

    def __init__(self, port: Port, journal: StoredJournal, answers: Answers, drafts: Drafts) -> None:
        self._port = port
        self._journal = journal
        self._answers = answers
        self._drafts = drafts

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, Wait):
            return answer_to(effect, self._answers, self._now())
        if isinstance(effect, ClockReading):
            return Returned(self._now().isoformat())
        await self._journal.claim.require()
        if isinstance(effect, ModelCall):
            with self._drafts.during(effect):
                return await self._port.perform(effect)
        return await self._port.perform(effect)

    def _now(self) -> datetime:
        return datetime.fromtimestamp(self._journal.clock(), UTC)
