"""Telling a model what was wrong with its reply."""

from surestep.interpreter.context import Visit
from surestep.interpreter.dialogue.brief import FINAL_TOOL
from surestep.interpreter.dialogue.turn import Turn
from surestep.interpreter.effects import Plan
from surestep.interpreter.stops import PROBLEMS_SHOWN, Degraded, brief_list
from surestep.model import Message
from surestep.spec.compiled import PromptStep
from surestep.values import Problem

_ROOM_FOR_A_WORD = 15
"""In characters. It is ample, as models overshoot."""


def feedback(visit: Visit, step: PromptStep, plan: Plan, rejection: Degraded) -> str:
    if step.repair_prompt:
        return step.repair_prompt.render({**visit.scope, "error": rejection.error, "calls": visit.calls})
    if rejection.kind == "cut_off":
        return "Your reply was cut off because it was too long. Give the whole reply again, but much shorter."
    orders = map(_order, rejection.problems[:PROBLEMS_SHOWN])
    listed = "".join(f"\n- {line}{next(orders, '')}" for line in brief_list(rejection.problems))
    if plan.mode == "tool":
        request = f"Call {FINAL_TOOL} with the corrected result."
    else:
        request = "Reply with the whole corrected JSON." if step.output else "Give a corrected reply."
    if step.tools:
        request = f"Use a tool first if you need to. {request}"
    return f"Your reply was not accepted:{listed}\n{request}"


def _order(problem: Problem) -> str:
    """What to do about it. Told only what is wrong, a small model gives the same reply again."""
    if not problem.path or problem.kind == "not_allowed":
        return ""
    if problem.kind == "missing":
        return f'\nAdd "{problem.path}".'
    order = f'\nWrite a new "{problem.path}"'
    if problem.kind == "not_in_enum":
        return f"{order}: the one of these that fits best."
    # No model counts characters.
    if problem.kind == "too_long" and problem.bound and problem.bound >= _ROOM_FOR_A_WORD:
        return f"{order} of only {max(2, problem.bound // _ROOM_FOR_A_WORD)} words."
    return f"{order}."


def repair_turns(turn: Turn, text: str) -> tuple[Message, ...]:
    """The rejected reply, and the feedback on it. Every call is answered, as providers require."""
    if turn.in_history:
        return (Message("user", text),)
    answers = [Message("tool", text, answers=call) for call in turn.calls]
    return (turn.as_message(), *(answers or [Message("user", text)]))
