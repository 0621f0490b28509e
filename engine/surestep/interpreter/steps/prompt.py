from contextlib import suppress
from typing import cast

from surestep.interpreter.choices import with_shortlists
from surestep.interpreter.confidence import confidence_in_reply, confidence_in_rows
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.dialogue.conversation import Conversation
from surestep.interpreter.dialogue.opening import opening_messages
from surestep.interpreter.dialogue.votes import hold_vote
from surestep.interpreter.judge import accept, announce
from surestep.interpreter.shots import Picked, pick_shots
from surestep.interpreter.stops import Degraded
from surestep.interpreter.tool_lookup import look_up
from surestep.spec.compiled import PromptStep
from surestep.values import dump_json


async def run_prompt(visit: Visit, step: PromptStep) -> Produced:
    tools = tuple([await look_up(visit, tool) for tool in step.tools.values()]) if step.tools else ()
    picked = await pick_shots(visit, step, step.shots) if step.shots and step.shots.count else None
    if picked:
        with suppress(Degraded):  # A rule or a hook has refused the rows' answer, so the model is left free.
            if picked.is_settled and not (step.tools or step.answer or step.memory) and visit.message is None:
                return await _settled(visit, picked)
            if picked.shortlists:
                visit.step = step = cast(PromptStep, with_shortlists(step, dump_json(picked.shortlists)))
    history, prompt_index = opening_messages(visit, step, picked.turns() if picked else ())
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
        support = picked.support if picked else {}
        delivery.produced.confidence = confidence_in_reply(visit, step, delivery, votes, support)
    return delivery.produced


async def _settled(visit: Visit, picked: Picked) -> Produced:
    """A model that could give only one reply is not paid to give it."""
    produced = await accept(visit, picked.output, "The nearest rows' answer")
    if visit.is_scored:
        produced.confidence = confidence_in_rows(visit, produced.output, picked.support)
    return produced
