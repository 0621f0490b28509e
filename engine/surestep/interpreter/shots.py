"""Picks the labelled rows that a visit shows its model, and makes earlier turns of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from surestep.events import Shot, ShotsPicked
from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.opening import shot_question
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Outcome, Returned, ShotPick
from surestep.interpreter.keys import Key
from surestep.interpreter.retry import with_retries
from surestep.model import Message, ModelReply
from surestep.spec.compiled import PromptStep, Shots
from surestep.spec.shot_reads import ANSWER, columns_read, words_of
from surestep.structured.asking.shots import shot_reply
from surestep.structured.support import Support, shortlists
from surestep.values import Json


class Picked(NamedTuple):
    turns: Sequence[Message]
    """A question and its reply for each row."""
    support: Support
    shortlists: Mapping[str, list[Json]]


NO_SHOTS = Picked((), {}, {})


async def pick_shots(visit: Visit, step: PromptStep) -> Picked:
    shots = step.shots
    if not shots or not shots.count:
        return NO_SHOTS
    picked = await _pick(visit, step, shots)
    rows, support = picked["rows"], picked.get("support", {})
    shared = {name: visit.scope[name] for name in ("run", "index") if name in visit.scope}
    pairs = [
        (
            shot_question(step, shared | row["columns"]),
            shot_reply(step, row["output"], row["columns"].get(ANSWER)),
        )
        for row in rows
    ]
    lists = shortlists(step.output, support, shots.narrow) if shots.narrow and step.output else {}
    if visit.heard:
        told = tuple(
            Shot(row=row["row"], similarity=row.get("similarity"), text=question.text, output=row["output"])
            for row, (question, _) in zip(rows, pairs, strict=True)
        )
        nearest = picked.get("nearest", told[0].output if told else None)
        file, model = shots.path.name, picked.get("model")
        visit.emit(ShotsPicked, file=file, model=model, shots=told, shortlists=lists, nearest=nearest)
    if shots.by:
        pairs.reverse()  # The nearest comes last, next to the real prompt.
    return Picked([turn for pair in pairs for turn in pair], support, lists)


async def _pick(visit: Visit, step: PromptStep, shots: Shots) -> Json:
    """The port first tries what is free. Each request to an embedding model is then an effect of its own."""
    text = words_of(shots.by.evaluate(visit.scope)) if shots.by else None
    digest, budget = digest_of(text, shots.count), visit.budget
    columns, model_scope = columns_read(step, visit.scope), step.models[0].read_from(visit.scope)
    run, pays, number = visit.frame.run, False, 0

    async def attempt(key: Key) -> Outcome:
        if pays:
            if not visit.has(key) and not run.retell:
                budget.require_room_for_a_call()
            budget.spend_call(is_reused=False)
        pick = ShotPick(key, visit.name, step, text, pays, model_scope, columns)
        return await visit.perform(pick, digest)

    while True:
        outcome = await with_retries(visit, visit.key("shots", number), step.retries, attempt)
        assert isinstance(outcome, Returned)
        if spent := outcome.value.get("spent"):
            budget.spend_tokens(ModelReply(**spent))
        elif pays:
            budget.take_back_call()  # Another run had made it meanwhile.
        if "rows" in outcome.value:
            return outcome.value
        pays, number = True, number + 1
