from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import cast

from surestep.expr import Value
from surestep.interpreter.choices import with_shortlists
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.dialogue.conversation import Conversation, Delivery
from surestep.interpreter.dialogue.votes import hold_vote
from surestep.interpreter.judge import accept, announce
from surestep.interpreter.shots import NO_SHOTS, Neighbour, Picked, pick_shots, shot_turns
from surestep.interpreter.stops import Degraded, Fatal
from surestep.interpreter.tool_use import look_up
from surestep.interpreter.verdicts import decided_once
from surestep.model import Attachment, Message
from surestep.spec.compiled import PromptStep
from surestep.structured.confidence import confidence_of
from surestep.structured.support import Support, only_output
from surestep.values import Json, dump_json


async def run_prompt(visit: Visit, step: PromptStep) -> Produced:
    tools = tuple([await look_up(visit, tool) for tool in step.tools.values()]) if step.tools else ()
    picked = await pick_shots(visit, step, partial(_shot_turn, step)) if step.shots else NO_SHOTS
    if picked.shortlists:
        with suppress(Degraded):  # A rule or a hook has refused the rows' answer, so the model is left free.
            if settled := await _settled(visit, step, picked):
                return settled
            visit.step = step = cast(PromptStep, with_shortlists(step, dump_json(picked.shortlists)))
    history, prompt_index = opening_messages(visit, step, picked.neighbours)
    try:
        if (step.votes or 1) > 1:
            delivery, votes = await hold_vote(
                visit, step, lambda sample: Conversation(sample, step, tools, history, prompt_index)
            )
        else:
            delivery = await Conversation(visit, step, tools, history, prompt_index).hold()
            votes = [delivery.produced.output]
    finally:
        if step.memory:
            visit.frame.memories[step.memory] = [m for m in history if m.role != "system" and not m.is_shot]
    announce(visit, delivery.produced, delivery.repaired, delivery.mended)
    if visit.is_scored:
        delivery.produced.confidence = _confidence(visit, step, delivery, votes, picked.support)
    return delivery.produced


async def _settled(visit: Visit, step: PromptStep, picked: Picked) -> Produced | None:
    """A model that could give only one reply is not paid to give it."""
    assert step.output
    has_more_to_do = step.tools or step.answer or step.memory or visit.message is not None
    for value in () if has_more_to_do else only_output(step.output, picked.shortlists):
        produced = await accept(visit, value, "The nearest rows' answer")
        if visit.is_scored:
            produced.confidence = _score(visit, produced.output, [], 1, 1.0, picked.support)
        return produced
    return None


def _confidence(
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


def _score(
    visit: Visit, value: Json, votes: list[Json], samples: int, probability: float | None, support: Support
) -> float:
    """Routes depend on it, so a run keeps the score that its own release gave."""
    score = partial(confidence_of, value, votes, samples, probability, support)
    return float(decided_once(visit, visit.key("verdict", "confidence"), [votes, probability], score))


def opening_messages(
    visit: Visit, step: PromptStep, neighbours: tuple[Neighbour, ...]
) -> tuple[list[Message], int]:
    """The messages of the first request, and which of them is the prompt."""
    scope = visit.scope
    system = step.system.render(scope).strip() if step.system else ""
    prompt = step.prompt.render(scope).strip()
    remembered = visit.frame.memories.get(step.memory, []) if step.memory else []
    said = visit.message
    if said is None and step.message:
        said = step.message.render(scope)
    attachments = _attachments(scope, step.attach) if step.attach else ()
    if step.chat:
        opening = [Message("user", said or "", attachments=attachments)] if said or attachments else []
        return [Message("system", f"{system}\n\n{prompt}".strip()), *remembered, *opening], 0
    earlier = [*shot_turns(step, neighbours), *remembered] if neighbours else remembered
    messages = [Message("system", system), *earlier] if system else earlier
    text = f"{prompt}\n\n{said}" if said else prompt
    return [*messages, Message("user", text, attachments=attachments)], len(messages)


def _shot_turn(step: PromptStep, scope: Mapping[str, Json]) -> Message:
    """A file that is attached for every row alike is sent once, with the real prompt."""
    prompt, said = step.prompt.render(scope).strip(), step.message and step.message.render(scope)
    attachments = _attachments(scope, [entry for entry in step.attach if not entry.is_constant])
    return Message("user", f"{prompt}\n\n{said}" if said else prompt, attachments=attachments, is_shot=True)


def _attachments(scope: Mapping[str, Json], entries: Iterable[Value]) -> tuple[Attachment, ...]:
    attachments = []
    for entry in entries:
        value = entry.evaluate(scope)
        for source in value if isinstance(value, list) else [value]:
            if isinstance(source, str):
                attachments.append(Attachment(source, from_data=not entry.is_constant))
            elif source is not None:
                message = f"an attachment is a path or a data URL, not {dump_json(source)[:200]}"
                raise Fatal("expression", f"{entry.position}: {message}")
    return tuple(attachments)
