"""The turns that ask for a better reply."""

from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.turn import Turn
from surestep.interpreter.stops import Degraded
from surestep.interpreter.verdicts import error_of
from surestep.model import Message
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.feedback import CUT_OFF, feedback
from surestep.structured.asking.terms import Plan


def repair_turns(
    visit: Visit, step: PromptStep, plan: Plan, turn: Turn, rejection: Degraded
) -> tuple[Message, ...]:
    """The rejected reply, and the feedback on it. Every call is answered, as providers require."""
    if step.repair_prompt:
        text = step.repair_prompt.render(
            {**visit.scope, "error": error_of(visit, rejection), "calls": visit.calls}
        )
    else:
        text = CUT_OFF if rejection.kind == "cut_off" else feedback(step, plan, rejection.problems)
    from_engine = step.repair_prompt is None
    said = Message("user", text, from_engine=from_engine)
    if turn.in_history:
        return (said,)
    answers = [Message("tool", text, answers=call, from_engine=from_engine) for call in turn.calls]
    return (turn.as_message(), *(answers or [said]))
