"""Picks the labelled rows that a visit shows its model, and makes earlier turns of them."""

from contextlib import suppress
from functools import cached_property

from surestep.events import Shot, ShotsPicked
from surestep.expr import ExpressionError
from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.opening import shot_question
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Outcome, Returned, ShotPick
from surestep.interpreter.keys import Key
from surestep.interpreter.retry import with_retries
from surestep.model import Message
from surestep.spec.compiled import PromptStep, Shots
from surestep.spec.shot_reads import ANSWER, columns_read, words_of
from surestep.structured.asking.shots import shot_reply
from surestep.structured.support import Support
from surestep.values import Json


class Picked:
    """Nothing is rendered until it is needed, since a settled output is shown to no model."""

    def __init__(self, visit: Visit, step: PromptStep, outcome: Json) -> None:
        self._visit = visit
        self._step = step
        self.rows: list[Json] = outcome["rows"]
        """The nearest first."""
        self.support: Support = outcome.get("support", {})
        self.shortlists: dict[str, list[Json]] = outcome.get("shortlists", {})
        self.is_settled = "settled" in outcome
        self.output: Json = outcome.get("settled")
        """The only one that `narrow` leaves, if it `is_settled`."""

    @cached_property
    def questions(self) -> list[Message]:
        scope = self._visit.scope
        shared = {name: scope[name] for name in ("run", "index") if name in scope}
        return [shot_question(self._step, shared | row["columns"]) for row in self.rows]

    def turns(self) -> list[Message]:
        """A question and its reply for each row."""
        step = self._step
        replies = [shot_reply(step, row["output"], row["columns"].get(ANSWER)) for row in self.rows]
        pairs = list(zip(self.questions, replies, strict=True))
        if step.shots and step.shots.by:
            pairs.reverse()  # The nearest comes last, next to the real prompt.
        return [turn for pair in pairs for turn in pair]


async def pick_shots(visit: Visit, step: PromptStep, shots: Shots) -> Picked:
    outcome = await _pick(visit, step, shots)
    picked = Picked(visit, step, outcome)
    if visit.heard:
        told = _as_told(picked)
        visit.emit(
            ShotsPicked,
            file=shots.path.name,
            model=outcome.get("model"),
            shots=told,
            shortlists=picked.shortlists,
            nearest=outcome.get("nearest", told[0].output if told else None),
        )
    return picked


def _as_told(picked: Picked) -> tuple[Shot, ...]:
    texts = [""] * len(picked.rows)
    with suppress(ExpressionError):  # It fails the step only where a model is to see the row.
        texts = [question.text for question in picked.questions]
    return tuple(
        Shot(row=row["row"], similarity=row.get("similarity"), text=text, output=row["output"])
        for row, text in zip(picked.rows, texts, strict=True)
    )


async def _pick(visit: Visit, step: PromptStep, shots: Shots) -> Json:
    """The port first tries what is free. Each request to an embedding model is then an effect of its own."""
    text = words_of(shots.by.evaluate(visit.scope)) if shots.by else None
    digest = digest_of(text, shots.count)
    columns, model_scope = columns_read(step, visit.scope), step.models[0].read_from(visit.scope)
    weighs = bool(shots.narrow) or visit.wants_probability
    pays, number = False, 0

    async def attempt(key: Key) -> Outcome:
        pick = ShotPick(key, visit.name, step, text, pays, model_scope, weighs, columns)
        return await (visit.pay_for if pays else visit.perform)(pick, digest)

    while True:
        outcome = await with_retries(visit, visit.key("shots", number), step.retries, attempt)
        assert isinstance(outcome, Returned)
        if "rows" in outcome.value:
            return outcome.value
        pays, number = True, number + 1
