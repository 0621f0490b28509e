"""What a run got past, or will try again: its failures, and the answers that were refused.

No replay depends on these entries. They are kept so that a report, and `usage`, can tell the whole story.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from surestep.interpreter.budget import Budget
from surestep.interpreter.effects import Returned, billed_for
from surestep.interpreter.journal import Entry, Journal, entry_from_json, entry_to_json
from surestep.interpreter.keys import RUN, Key, Kind
from surestep.interpreter.result import Result
from surestep.interpreter.stops import Degraded
from surestep.problems import as_lines
from surestep.values import Json, dump_json

MOST_KEPT = 20
"""Of a run's failures, and of one question's refusals. Each later one takes the last place."""
LONGEST_TEXT = 2000
"""Of a refused answer. Anyone who may answer could otherwise fill the journal."""

_FIRST_FAILURE = RUN.then("failure")


@dataclass(frozen=True, slots=True)
class Failure:
    time: float
    step: str | None
    error: str
    dropped: Mapping[str, Entry]
    """The entries that were taken out of the journal, so that a resume would try those calls again."""


@dataclass(frozen=True, slots=True)
class Refusal:
    time: float
    wait: str
    answer: str
    """As JSON."""
    problems: list[str]
    by: str | None


def keep_failure(journal: Journal, result: Result, retry_keys: Iterable[Key] = ()) -> None:
    """Moves the errors that ended a run aside."""
    keys = list(retry_keys)
    dropped = {key.text: entry_to_json(one) for key in keys if (one := journal.entries.get(key.text))}
    journal.forget(keys)
    _keep(journal, _FIRST_FAILURE, [result.stopped_at, result.error, dropped])


def keep_refusal(journal: Journal, wait: Key, answer: Returned, refusal: Degraded) -> None:
    problems = [_clipped(line) for line in as_lines(refusal.problems)]
    _keep(journal, wait.then("refusal"), [wait.text, _clipped(dump_json(answer.value)), problems, answer.by])


def failures_in(entries: Mapping[str, Entry]) -> list[Failure]:
    return [
        Failure(time, step, error, {key: entry_from_json(one) for key, one in dropped.items()})
        for time, (step, error, dropped, *_) in _kept(entries, "failure")
    ]


def dropped_calls(journal: Journal) -> Iterator[tuple[str, Budget]]:
    """Each one's key and spending. A replay does not come by the calls that failed before a resume."""
    for failure in failures_in(journal.entries) if _FIRST_FAILURE.text in journal.entries else ():
        for key, entry in failure.dropped.items():
            if entry.kind == "model" and not entry.outcome.origin:
                spent = Budget({})
                spent.spend_call(is_reused=False)
                if billed := billed_for(entry.outcome):
                    spent.spend_tokens(billed)
                yield key, spent


def refusals_in(entries: Mapping[str, Entry]) -> list[Refusal]:
    return [Refusal(time, *value[:4]) for time, value in _kept(entries, "refusal")]


def _keep(journal: Journal, first: Key, value: Json) -> None:
    keys = [first.attempt(number) for number in range(MOST_KEPT)]
    key = next((key for key in keys if key.text not in journal.entries), keys[-1])
    now = journal.clock()
    journal.record(key, Entry(key.kind, "", now, now, Returned(value)))


def _kept(entries: Mapping[str, Entry], kind: Kind) -> Iterator[tuple[float, Json]]:
    for entry in sorted((one for one in entries.values() if one.kind == kind), key=lambda one: one.ended):
        assert isinstance(entry.outcome, Returned)
        yield entry.ended, entry.outcome.value


def _clipped(text: str) -> str:
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
