"""`votes`: independent samples of one request, of which the commonest valid value wins."""

from collections.abc import Callable

from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.answer_stream import AnswerStream
from surestep.interpreter.dialogue.conversation import Conversation, Delivery
from surestep.interpreter.fanout import side_by_side
from surestep.interpreter.judge import consult_hook
from surestep.interpreter.stops import Degraded, Errored, Stop, Trouble
from surestep.spec.compiled import PromptStep
from surestep.structured.confidence import agree
from surestep.values import Json, dump_json


async def hold_vote(
    visit: Visit, step: PromptStep, open_conversation: Callable[[Visit], Conversation]
) -> tuple[Delivery, list[Json]]:
    """The winner, and every valid value. A sample that gives none is a vote for nothing."""
    samples = await _sample(visit, step, open_conversation)
    valid = [sample for sample in samples if isinstance(sample, Delivery)]
    errors = [sample for sample in samples if isinstance(sample, Errored)]
    if not valid:
        trouble = (errors or samples)[0]
        assert isinstance(trouble, Trouble)
        trouble.retry_keys = [key for error in errors for key in error.retry_keys]
        AnswerStream(visit, step).settle(trouble.text)
        raise trouble
    if errors:
        visit.warn(f"{len(errors)} of {step.votes} votes got no reply: {errors[0].message}")
    values = [sample.produced.output for sample in valid]
    winner = await _first_accepted(visit, _ranked(valid))
    AnswerStream(visit, step).settle(winner.produced.text)
    return winner, values


async def _sample(
    visit: Visit, step: PromptStep, open_conversation: Callable[[Visit], Conversation]
) -> list[Delivery | Stop]:
    assert step.votes
    forks: dict[int, Visit] = {}

    async def take(index: int) -> list[Delivery | Stop]:
        """In a list, since one sample's trouble must not stop the others."""
        fork = forks[index] = visit.fork(visit.id, visit.budget)
        fork.vote = index
        try:
            return [await open_conversation(fork).hold()]
        except Trouble as trouble:
            return [trouble]
        finally:
            fork.branch.answer = None

    outcomes: dict[int, list[Delivery | Stop] | Stop] = {}
    try:
        stop = await side_by_side(visit, visit.key("votes"), step.votes, step.concurrency, take, outcomes)
    finally:
        visit.branch.join([fork.branch for fork in forks.values()])
    if stop:
        raise stop
    return [taken[0] for _, taken in sorted(outcomes.items()) if isinstance(taken, list)]


def _ranked(valid: list[Delivery]) -> list[Delivery]:
    """The first sample of each value, the commonest value first. A tie goes to the earlier."""
    groups: list[list[Delivery]] = []
    for sample in valid:
        alike = (group for group in groups if agree(group[0].produced.output, sample.produced.output))
        if group := next(alike, None):
            group.append(sample)
        else:
            groups.append([sample])
    return [group[0] for group in sorted(groups, key=len, reverse=True)]


async def _first_accepted(visit: Visit, ranked: list[Delivery]) -> Delivery:
    """A value that the step's hook rejects is not valid, so the next one has its turn."""
    run = visit.frame.run
    if visit.is_item or not (run.resumed or run.on_response):
        return ranked[0]
    rejections = []
    for sample in ranked:
        problems = await consult_hook(visit, visit.next_key("response"), sample.produced, degraded=False)
        if not problems:
            return sample
        rejections.append(Degraded.invalid("The reply", problems, dump_json(sample.produced.output)))
    raise rejections[0]
