"""The `confidence` of a visit's value, from what its model, its votes and its shots have given."""

from functools import partial

from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.conversation import Delivery
from surestep.interpreter.verdicts import decided_once
from surestep.spec.compiled import PromptStep
from surestep.structured.confidence import confidence_of
from surestep.structured.support import Support
from surestep.values import Json


def confidence_in_reply(
    visit: Visit, step: PromptStep, delivery: Delivery, votes: list[Json], support: Support
) -> float | None:
    replied, value = delivery.replied, delivery.produced.output
    is_wanted = (step.votes or 1) == 1 and (step.reads_confidence or visit.frame.run.wants_confidence)
    probability = replied.probability if is_wanted else None
    if is_wanted and probability is None and (replied.plan.logprobs or not step.votes):
        if not (replied.plan.logprobs or step.reads_confidence):
            return None
        visit.warn(
            f"`{replied.model}` gave no token probabilities, so `confidence` is 0. `votes` needs none."
        )
        return 0.0
    return _score(visit, value, votes, step.votes or 1, probability, support)


def confidence_in_rows(visit: Visit, value: Json, support: Support) -> float:
    """Of a value that the nearest rows gave, as if a model had been certain of it."""
    return _score(visit, value, [], 1, 1.0, support)


def _score(
    visit: Visit, value: Json, votes: list[Json], samples: int, probability: float | None, support: Support
) -> float:
    """Routes depend on it, so a run keeps the score that its own release gave."""
    score = partial(confidence_of, value, votes, samples, probability, support)
    return float(decided_once(visit, visit.key("verdict", "confidence"), [votes, probability], score))
