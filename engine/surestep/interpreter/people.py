"""Waiting for a person. Only an answer that is accepted enters the journal."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TypeVar

from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Returned, Unanswered, Wait
from surestep.interpreter.events import WaitEnded
from surestep.interpreter.result import Waiting, WaitKind
from surestep.interpreter.stops import Degraded, Suspended
from surestep.spec.schema import Schema
from surestep.structured.gate import gate
from surestep.values import Json, to_json

Accepted = TypeVar("Accepted")


async def wait_for_person(
    visit: Visit,
    key: str,
    kind: WaitKind,
    text: str,
    schema: Schema | None,
    accept: Callable[[Json], Awaitable[Accepted]],
    deadline: datetime | None = None,
) -> Accepted:
    """Raises `Suspended` until `accept` takes an answer, and `Degraded` if there will be none."""
    outcome = visit.recall(key) if visit.frame.run.hears_answers else None
    if outcome is None:
        document = schema and to_json(schema.document)
        waiting = Waiting(id=key, step=visit.name, kind=kind, text=text, schema=document, deadline=deadline)
        outcome = await visit.frame.run.port.perform(Wait(key, waiting))
        if outcome == Unanswered("pending"):
            raise Suspended([waiting])
        if isinstance(outcome, Returned):
            visit.branch.replaying = False
            try:
                accepted = await accept(outcome.value)
            except Degraded as refusal:
                visit.branch.warnings.append(f"{visit.name}: {refusal.message}")
                raise Suspended([waiting.model_copy(update={"problems": refusal.problems})]) from None
        visit.record(key, outcome)
    elif isinstance(outcome, Returned):
        accepted = await accept(outcome.value)
    if isinstance(outcome, Returned):
        visit.emit(WaitEnded, text=text, outcome="answered", answer=outcome.value)
        return accepted
    if outcome == Unanswered("timeout"):
        visit.emit(WaitEnded, text=text, outcome="timeout")
        raise Degraded("timeout", "Nobody answered in time.")
    visit.emit(WaitEnded, text=text, outcome="declined")
    raise Degraded("declined", "The person declined.")


def matching(schema: Schema) -> Callable[[Json], Awaitable[Json]]:
    async def accept(answer: Json) -> Json:
        verdict = gate(answer, schema)
        if not verdict.ok:
            raise Degraded.invalid("The answer", verdict.problems)
        return verdict.value

    return accept
