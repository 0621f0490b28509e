"""What a later release might judge differently is journaled, so that a run keeps its past."""

from collections.abc import Callable, Iterable
from dataclasses import astuple

from surestep.interpreter.context import Visit
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Returned
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Degraded, Trouble
from surestep.problems import Problem
from surestep.spec.schema import Schema
from surestep.structured.gate import Verdict, gate
from surestep.values import Json, dump_json, to_json


def decided_once(visit: Visit, key: Key, subject: Json, decide: Callable[[], Json]) -> Json:
    """A verdict holds for the subject that it was about. Any other is judged afresh."""
    journal = visit.frame.run.journal
    if not journal.is_durable:
        return decide()
    request = "" if subject is None else digest_of(subject)
    entry = journal.find(key, request)
    if entry is None or entry.request != request:
        entry = visit.note(key, Returned(decide()), request)
    assert isinstance(entry.outcome, Returned)
    return entry.outcome.value


def verdict_on(visit: Visit, key: Key, subject: Json, judge: Callable[[], Verdict]) -> Verdict:
    if not visit.frame.run.journal.is_durable:
        return judge()
    fresh: list[Verdict] = []

    def decide() -> Json:
        fresh.append(verdict := judge())
        said = {} if verdict.value == subject else {"value": to_json(verdict.value)}
        return {**said, "problems": problems_to_json(verdict.problems)} if verdict.problems else said

    kept = decided_once(visit, key, [subject], decide)
    if fresh:
        return fresh[0]
    return Verdict(to_json(kept.get("value", subject)), problems_from_json(kept.get("problems", ())))


def admit(visit: Visit, key: Key, value: Json, schema: Schema | None) -> Verdict:
    """The gate, for a value that has no rules."""
    return gate(value, None) if schema is None else verdict_on(visit, key, value, lambda: gate(value, schema))


def admitted(visit: Visit, key: Key, value: Json, schema: Schema | None, subject: str) -> Json:
    """Raises `Degraded`, whose message begins with `subject`, if the value is refused."""
    verdict = admit(visit, key, value, schema)
    if not verdict.ok:
        raise Degraded.invalid(subject, verdict.problems, dump_json(value))
    return verdict.value


def error_of(visit: Visit, trouble: Trouble) -> Json:
    """The `error` that templates see. It is in the engine's words, and may go into a request."""
    key = visit.key("error", visit.numbered)
    if trouble.retry_keys:
        # A call that is tried again may fail for another reason.
        trouble.retry_keys = [*trouble.retry_keys, key]
    return decided_once(visit, key, trouble.kind, lambda: trouble.error)


def problems_to_json(problems: Iterable[Problem]) -> Json:
    return [list(astuple(problem)) for problem in problems]


def problems_from_json(saved: Json) -> tuple[Problem, ...]:
    return tuple(Problem(*problem[: len(Problem.__slots__)]) for problem in saved)
