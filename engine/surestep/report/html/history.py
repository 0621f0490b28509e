"""All that happened in a run, gathered from its record. Nothing is called again."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from surestep import events as told
from surestep.hosts.replay import RunRecord, retell
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.effects import Unanswered
from surestep.interpreter.journal import Entry
from surestep.interpreter.result import Usage
from surestep.interpreter.setbacks import Failure, Refusal, failures_in, refusals_in
from surestep.report.html.texts import ROOMS, Texts
from surestep.spec.compiled import Step
from surestep.values import Json

_ROOMIEST = Texts(ROOMS[0])
_STREAMED = told.AnswerDelta | told.AnswerReset | told.PartialValue
_BEGINNINGS = told.StepStarted | told.ItemStarted


@dataclass(frozen=True, slots=True)
class Ending:
    """How a visit or an item stands."""

    step: Step
    time: float
    usage: Usage
    produced: Produced | None
    is_finished: bool
    is_journaled: bool
    """If not, the run may never have come to it: a replay starts every item that it can."""


@dataclass(frozen=True, slots=True)
class Stop:
    failure: Failure
    resumed: float | None
    lost: list[told.Event]
    """The calls that it failed on, and their retries."""


@dataclass
class History:
    record: RunRecord
    vars: Json = None
    events: list[told.Event] = field(default_factory=list)
    """Of steps, in the order of a replay."""
    endings: dict[str, Ending] = field(default_factory=dict)
    inputs: dict[str, Json] = field(default_factory=dict)
    """Of sub-workflows, by the visit that called them."""
    stops: list[Stop] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)


async def history_of(record: RunRecord) -> History:
    history = await _retold(record)
    history.refusals = refusals_in(record.entries)
    failures = failures_in(record.entries)
    result = record.result
    if result.status == "failed" and (not failures or failures[-1].error != result.error):
        # An earlier release kept none, and a host may fail a run by itself.
        latest = max((entry.ended for entry in record.entries.values()), default=0.0)
        failures.append(Failure(latest, result.stopped_at, result.error or "", {}))
    times = [
        time for entries in (record.entries, *(one.dropped for one in failures)) for time in _times(entries)
    ]
    for failure in failures:
        resumed = min((time for time in times if time > failure.time), default=None)
        history.stops.append(Stop(failure, resumed, await _recover(history, failure)))
    return history


async def _retold(record: RunRecord) -> History:
    history = History(record, record.program.flow.constants.get("vars"))

    def hear(event: told.Event) -> None:
        if event.visit and not isinstance(event, _STREAMED):
            history.events.append(_abridged(event))

    def inspect(visit: Visit, span: Entry, produced: Produced | None) -> None:
        is_finished, is_journaled = (
            getattr(span.outcome, "value", False),
            f"{visit.id}:visit" in record.entries,
        )
        usage = visit.budget.usage()
        history.endings[visit.id] = Ending(visit.step, span.ended, usage, produced, is_finished, is_journaled)
        history.inputs[visit.frame.id_prefix.removesuffix("/")] = visit.frame.input

    await retell(record, hear, inspect)
    return history


async def _recover(history: History, failure: Failure) -> list[told.Event]:
    """Replays the journal as it stood at the failure, and adds to the history what only that tells."""
    if not failure.dropped:
        return []
    before = {
        key: entry
        for key, entry in history.record.entries.items()
        if (entry.started if entry.kind == "visit" else entry.ended) <= failure.time
        and entry.outcome != Unanswered("pending")
    }
    past = await _retold(replace(history.record, entries={**before, **failure.dropped}))
    known = Counter((event.visit, event.type, event.at) for event in history.events)
    lost: list[told.Event] = []
    for event in past.events:
        if isinstance(event, _BEGINNINGS):
            if event.visit not in history.endings:
                history.events.append(event)
        elif known[event.visit, event.type, event.at]:
            known[event.visit, event.type, event.at] -= 1
        else:
            history.events.append(event)
            lost.append(event)
    history.endings = past.endings | history.endings
    history.inputs = past.inputs | history.inputs
    return lost


def _times(entries: Mapping[str, Entry]) -> Iterator[float]:
    for entry in entries.values():
        yield from (entry.started, entry.ended)


def _abridged(event: told.Event) -> told.Event:
    """With no more of a request than a report can show, so that keeping all events takes little memory."""
    if not isinstance(event, told.ModelCalled):
        return event
    messages = tuple(
        replace(message, text=_ROOMIEST.abridge(message.text)) for message in event.request.messages
    )
    return event.model_copy(update={"request": replace(event.request, messages=messages)})
