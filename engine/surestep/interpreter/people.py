"""Waiting for a person. A question is journaled when it is asked, and an answer once it is accepted."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from surestep.events import WaitEnded
from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Question, Returned, Unanswered, Wait
from surestep.interpreter.result import Waiting
from surestep.interpreter.setbacks import keep_refusal
from surestep.interpreter.stops import Degraded, Suspended
from surestep.spec.schema import Schema
from surestep.structured.gate import gate
from surestep.values import Json, to_json

Accepted = TypeVar("Accepted")


async def wait_for_person(
    visit: Visit, question: Question, accept: Callable[[Json], Awaitable[Accepted]]
) -> Accepted:
    """Raises `Suspended` until `accept` takes an answer, and `Degraded` if there will be none."""
    key, request = question.key, question.request
    outcome = visit.recall(key, request)
    if on_question := visit.frame.run.on_question:
        on_question(question)
    if outcome is None or outcome == Unanswered("pending"):
        waiting, said = _as_waiting(visit, question), None
        if outcome is None:
            visit.note(key, Unanswered("pending", visit.branch.after_a_wait), request)
            said = await visit.reusable(Wait(key, waiting), request)
        outcome = said or await visit.frame.run.port.perform(Wait(key, waiting))
        if outcome == Unanswered("pending"):
            raise Suspended([waiting])
        journal = visit.frame.run.journal
        visit.branch.replaying, visit.branch.time = False, journal.clock()
        if isinstance(outcome, Returned):
            try:
                accepted = await accept(outcome.value)
            except Degraded as refusal:
                keep_refusal(journal, key, outcome, refusal)
                visit.warn(refusal.message)
                raise Suspended([waiting.model_copy(update={"problems": refusal.problems})]) from None
        await visit.commit(key, outcome, request, journal.entries[key.text].started)
    elif isinstance(outcome, Returned):
        accepted = await accept(outcome.value)
    visit.branch.after_a_wait = True
    assert isinstance(outcome, Returned | Unanswered)
    tell = partial(visit.emit, WaitEnded, text=question.text, wait=key.text, by=outcome.by)
    if isinstance(outcome, Returned):
        tell(outcome="answered", answer=outcome.value)
        return accepted
    if outcome == Unanswered("timeout"):
        tell(outcome="timeout")
        raise Degraded("timeout", "Nobody answered in time.")
    tell(outcome="declined")
    raise Degraded("declined", "The person declined.")


def _as_waiting(visit: Visit, question: Question) -> Waiting:
    return Waiting(
        id=question.key.text,
        step=visit.name,
        kind=question.kind,
        text=question.text,
        schema=question.schema and to_json(question.schema.document),
        deadline=question.deadline,
    )


def matching(schema: Schema) -> Callable[[Json], Awaitable[Json]]:
    """For the engine's own schemas, whose meaning no release changes."""

    async def accept(answer: Json) -> Json:
        verdict = gate(answer, schema)
        if not verdict.ok:
            raise Degraded.invalid("The answer", verdict.problems)
        return verdict.value

    return accept
