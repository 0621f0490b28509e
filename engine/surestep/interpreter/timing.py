"""When each visit began and ended, and what the steps took in all."""

from surestep.interpreter.budget import Budget
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.effects import Returned
from surestep.interpreter.journal import Entry
from surestep.interpreter.keys import Key
from surestep.interpreter.result import StepUsage

_FINISHED, _UNFINISHED = Returned(True), Returned(False)


class Span:
    """One visit's time. A replay finds it in the journal."""

    __slots__ = ("_earlier", "_key", "_started", "_visit")

    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._key = Key("visit", f"{visit.id}:visit")
        self._earlier = visit.frame.run.journal.find(self._key)
        self._started = visit.branch.time = self._earlier.started if self._earlier else visit.now()

    def end(self, is_finished: bool, produced: Produced | None) -> float:
        """Gives the seconds."""
        visit, entry = self._visit, self._earlier
        if entry is None or (entry.outcome != _FINISHED and (is_finished or not visit.branch.replaying)):
            entry = Entry("visit", "", self._started, visit.now(), _FINISHED if is_finished else _UNFINISHED)
            visit.frame.run.journal.record(self._key, entry)
        if entry.ended > visit.branch.time:
            visit.branch.time = entry.ended
        if inspector := visit.frame.run.inspector:
            inspector(visit, entry, produced)
        return entry.ended - entry.started


def usage_by_step(
    visits: list[tuple[str, float, Budget]], retried: list[tuple[str, Budget]]
) -> dict[str, StepUsage]:
    """`retried` has what the steps spent on calls that failed before a resume."""
    totals: dict[str, tuple[int, float, Budget]] = {}
    for name, seconds, spent in visits:
        if name in totals:
            count, earlier, total = totals[name]
            if count == 1:
                total = Budget.of(total)
            total.spend_calls(spent)
            totals[name] = count + 1, earlier + seconds, total
        else:
            totals[name] = 1, seconds, spent
    for name, spent in retried:
        if name in totals:
            count, seconds, total = totals[name]
            totals[name] = count, seconds, (total := Budget.of(total))
            total.spend_calls(spent)
    return {
        name: StepUsage(
            count,
            round(seconds, 6),
            spent.model_calls,
            spent.input_tokens,
            spent.output_tokens,
            spent.known_cost,
        )
        for name, (count, seconds, spent) in totals.items()
    }
