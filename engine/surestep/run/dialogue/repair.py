"""Telling a model what was wrong with its reply."""

from surestep.run.context import Visit
from surestep.run.dialogue.brief import FINAL_TOOL
from surestep.run.dialogue.turn import Turn
from surestep.run.effects import Plan
from surestep.run.model import Message
from surestep.run.stops import Degraded, brief_list
from surestep.spec.compiled import PromptStep


def feedback(visit: Visit, step: PromptStep, plan: Plan, rejection: Degraded) -> str:
    if step.repair_prompt:
        return step.repair_prompt.render({**visit.scope, "error": rejection.error, "calls": visit.calls})
    if rejection.kind == "cut_off":
        return "Your reply was cut off because it was too long. Give the whole reply again, but much shorter."
    listed = "".join(f"\n- {line}" for line in brief_list(rejection.problems))
    if plan.mode == "tool":
        request = f"Call {FINAL_TOOL} with the corrected result."
    else:
        request = "Reply with the whole corrected JSON." if step.output else "Give a corrected reply."
    if step.tools:
        request = f"Use a tool first if you need to. {request}"
    return f"Your reply was not accepted:{listed}\n{request}"


def repair_turns(turn: Turn, text: str) -> tuple[Message, ...]:
    """The rejected reply, and the feedback on it. Every call is answered, as providers require."""
    if turn.in_history:
        return (Message("user", text),)
    answers = [Message("tool", text, answers=call) for call in turn.calls]
    return (turn.as_message(), *(answers or [Message("user", text)]))
