"""The `confidence` of a visit's value, from what its model, its votes and its shots have given."""

from functools import partial

from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.conversation import Delivery
from surestep.interpreter.effects import Replied
from surestep.interpreter.verdicts import decided_once
from surestep.spec.compiled import PromptStep
from surestep.structured.confidence import confidence_of
from surestep.structured.support import Support
from surestep.values import Json


def confidence_in_reply(
    visit: Visit, step: PromptStep, delivery: Delivery, votes: list[Json], support: Support
) -> float | None:
    replied = delivery.replied
    probability = replied.probability if visit.wants_probability else None
    if probability is not None or _goes_by_votes(visit, replied):
        return _score(visit, delivery.produced.output, votes, step.votes or 1, probability, support)
    if not (replied.plan.logprobs or step.reads_confidence):
        return None
    visit.warn(f"`{replied.model}` gave no token probabilities, so `confidence` is 0. `votes` needs none.")
    return 0.0


def _goes_by_votes(visit: Visit, replied: Replied) -> bool:
    """A step with `votes` has their share to fall back on, unless its model was asked for probabilities."""
    return bool(visit.step.votes) and not (visit.wants_probability and replied.plan.logprobs)


def confidence_in_rows(visit: Visit, value: Json, support: Support) -> float:
    """Of a value that the nearest rows gave, as if a model had been certain of it."""
    return _score(visit, value, [], 1, 1.0, support)


def _score(
    visit: Visit, value: Json, votes: list[Json], samples: int, probability: float | None, support: Support
) -> float:
    """Routes depend on it, so a run keeps the score that its own release gave."""
    score = partial(confidence_of, value, votes, samples, probability, support)
    return float(decided_once(visit, visit.key("verdict", "confidence"), [votes, probability], score))
