"""A run's working time, which stands still while the run waits for a person or for a resume."""

from bisect import bisect_right
from itertools import pairwise

from surestep.events import WaitEnded
from surestep.report.html.history import History


class WorkClock:
    def __init__(self, history: History) -> None:
        wakings = {event.at.timestamp() for event in history.events if isinstance(event, WaitEnded)}
        wakings |= {refusal.time for refusal in history.refusals}
        wakings |= {stop.resumed for stop in history.stops if stop.resumed}
        moments = {event.at.timestamp() for event in history.events}
        moments |= {ending.time for ending in history.endings.values()}
        moments |= {stop.failure.time for stop in history.stops if stop.resumed}
        # Events have microseconds, and the journal has more: one moment must not count as two.
        wakings = {round(time, 6) for time in wakings}
        self._moments = sorted({round(time, 6) for time in moments} | wakings) or [0.0]
        self._worked = [0.0]
        for before, after in pairwise(self._moments):
            self._worked.append(self._worked[-1] + (0 if after in wakings else after - before))

    @property
    def total(self) -> float:
        return self._worked[-1]

    def at(self, time: float) -> float:
        """The seconds of work by then."""
        return self._worked[max(bisect_right(self._moments, time + 2e-6) - 1, 0)]
