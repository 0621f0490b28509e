"""A run as a tree of places. A place is a visit of a step, or one item within a visit."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from surestep import events as told
from surestep.interpreter.result import Usage, Waiting
from surestep.interpreter.setbacks import Refusal
from surestep.report.html.history import Ending, History, Stop

OUTCOMES = (
    "failed",
    "degraded",
    "waiting",
    "running",
    "unfinished",
    "resumed",
    "refused",
    "repaired",
    "retried",
)
"""What can be said of a place in one word, the gravest first. One that has none of them is "ok"."""
_OUTCOME_OF_EVENT = {
    "structured_degraded": "degraded",
    "error_handled": "degraded",
    "structured_repair_attempt": "repaired",
    "call_retried": "retried",
    "model_fallback": "retried",
}
_CALLS = told.ModelCalled | told.ToolCalled
_WARNING = re.compile(r"([^:\[]+)(?:\[(\d+)\])?: (.*)", re.DOTALL)

Happening = told.Event | Refusal | Stop


@dataclass(eq=False)
class Place:
    id: str
    step: str
    parent: "Place | None"
    started: float
    ending: Ending
    index: int | None = None
    """Of an item."""
    number: int = 0
    """Of a visit, from 1, among those of its step in the same parent."""
    children: list["Place"] = field(default_factory=list)
    happenings: list[Happening] = field(default_factory=list)
    waits: list[Waiting] = field(default_factory=list)
    outcomes: set[str] = field(default_factory=set)

    @property
    def outcome(self) -> str:
        return next((outcome for outcome in OUTCOMES if outcome in self.outcomes), "ok")

    @property
    def ended(self) -> float:
        return max(self.started, self.ending.time)

    @property
    def usage(self) -> Usage:
        """A replay counts a call that it stops at, and none that failed before a resume."""
        if self.ending.is_finished and "resumed" not in self.outcomes:
            return self.ending.usage
        happenings = (one for place in walk([self]) for one in place.happenings)
        calls = sum(isinstance(one, told.ModelCalled) and not one.reused for one in happenings)
        return self.ending.usage.model_copy(update={"model_calls": calls})

    def outwards(self) -> Iterator["Place"]:
        place: Place | None = self
        while place:
            yield place
            place = place.parent

    def mark(self, outcome: str) -> None:
        """An item answers for all that is within it, and any place for a stop within it."""
        for place in self.outwards():
            if place is self or place.index is not None or outcome in ("failed", "waiting", "resumed"):
                place.outcomes.add(outcome)


def time_of(happening: Happening) -> float:
    """In whole microseconds, as events have them, so that what happened at one moment keeps its order."""
    if isinstance(happening, Stop):
        return round(happening.failure.time, 6)
    return round(happening.time if isinstance(happening, Refusal) else happening.at.timestamp(), 6)


def walk(places: Iterable[Place]) -> Iterator[Place]:
    for place in places:
        yield place
        yield from walk(place.children)


class Places:
    def __init__(self, history: History) -> None:
        self.roots: list[Place] = []
        self._by_id: dict[str, Place] = {}
        self._visits: Counter[tuple[str, Place | None]] = Counter()
        result = history.record.result
        # What a resume got past is told, but is no longer how a place ended.
        overcome = {
            id(event) for stop in history.stops if not _is_final(stop, history) for event in stop.lost
        }
        for event in history.events:
            holder = self._add(event, history)
            if id(event) not in overcome:
                _mark_by(event, holder)
        for refusal in history.refusals:
            if place := self.holding(refusal.wait):
                place.happenings.append(refusal)
                place.mark("refused")
        for wait in result.waiting:
            if place := self.holding(wait.id):
                place.waits.append(wait)
                place.mark("waiting")
        if result.status == "failed":
            self.roots = _reached(self.roots)
        for place in self._by_id.values():
            place.children.sort(key=lambda child: child.index or 0)
            if not place.ending.is_finished:
                place.outcomes.add(_why_unfinished(place, result.status))
        self.stops = [(stop, self._place_stop(stop, _is_final(stop, history))) for stop in history.stops]
        for place in walk(self.roots):
            place.happenings.sort(key=time_of)
            if place.parent:
                place.started = max(place.started, place.parent.started)

    def holding(self, key: str) -> Place | None:
        """The key of an item, a branch, an inner step or a wait extends the id of the place that holds it."""
        for end in range(len(key), 0, -1):
            if key[end : end + 1] in ("", ".", "/", ":") and key[:end] in self._by_id:
                return self._by_id[key[:end]]
        return None

    def of_warnings(self, warnings: Sequence[str]) -> list[Place | None]:
        """A warning names its step and item. Among equal ones, the order tells which visit is meant."""
        troubles: dict[tuple[str, str | None, str], deque[Place]] = defaultdict(deque)
        latest: dict[tuple[str, str | None], Place] = {}
        with_tool_error: dict[str, Place] = {}
        for place in walk(self.roots):
            index = None if place.index is None else str(place.index)
            latest[place.step, index] = place
            for event in place.happenings:
                if isinstance(event, told.StructuredDegraded | told.ErrorHandled):
                    troubles[place.step, index, event.error].append(place)
                elif isinstance(event, told.ToolCalled) and event.error:
                    with_tool_error[place.step] = place

        def place_of(warning: str) -> Place | None:
            if not (parts := _WARNING.match(warning)):
                return None
            step, index, message = parts.groups()
            name = step
            # A caller's `on_error` warns in the name of the inner step that failed.
            while name:
                if found := troubles.get((name, index, message)):
                    return found.popleft()
                name = name.rpartition(".")[0]
            return (None if index else with_tool_error.get(step)) or latest.get((step, index))

        return list(map(place_of, warnings))

    def _add(self, event: told.Event, history: History) -> Place:
        assert event.visit and event.step
        place = self.holding(event.visit)
        if isinstance(event, told.StepStarted | told.ItemStarted):
            parent = place
            place = Place(event.visit, event.step, parent, time_of(event), history.endings[event.visit])
            if isinstance(event, told.ItemStarted):
                place.index = event.index
            else:
                self._visits[event.step, parent] += 1
                place.number = self._visits[event.step, parent]
            self._by_id[place.id] = place
            (parent.children if parent else self.roots).append(place)
        assert place
        place.happenings.append(event)
        return place

    def _place_stop(self, stop: Stop, is_final: bool) -> Place | None:
        failure = stop.failure
        begun = [one for one in walk(self.roots) if one.started <= time_of(stop)]
        visits = [one for one in begun if one.step == failure.step and one.index is None]
        # Items run side by side, so the one that failed need not be the last.
        calls = (one for one in stop.lost if isinstance(one, _CALLS) and one.error)
        erred = {place: None for call in calls if (place := self.holding(call.visit or ""))}
        there = sorted(
            erred, key=lambda one: (one.step != failure.step, [up.index or 0 for up in one.outwards()])
        )
        if not there and visits:
            cut_short = [
                one
                for one in visits
                for one in (*one.children, one)
                if one.step == failure.step
                and one.ending.is_journaled
                and not (one.ending.is_finished or one.waits)
            ]
            there = cut_short or visits[-1:]
        for place in there:
            place.mark("failed" if is_final else "resumed")
        if there:
            there[0].happenings.append(stop)
        return there[0] if there else None


def _is_final(stop: Stop, history: History) -> bool:
    return history.record.result.status == "failed" and stop is history.stops[-1]


def _mark_by(event: told.Event, place: Place) -> None:
    if outcome := _OUTCOME_OF_EVENT.get(event.type):
        place.mark(outcome)
    elif isinstance(event, told.TransitionTaken) and event.action == "fail":
        place.outcomes.add("failed")


def _why_unfinished(place: Place, status: str) -> str:
    last = place.happenings[-1]
    if status == "running" and place.index is None:
        return "running"
    return "failed" if isinstance(last, _CALLS) and last.error else "unfinished"


def _reached(places: Sequence[Place]) -> list[Place]:
    """Without the steps that only a replay began. An item stays, so that the counts cover the whole list."""
    kept = []
    for place in places:
        place.children = _reached(place.children)
        has_calls = any(isinstance(one, _CALLS | told.WaitEnded) for one in place.happenings)
        if place.ending.is_journaled or has_calls or place.children or place.index is not None:
            kept.append(place)
    return kept
