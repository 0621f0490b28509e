"""Telling a model what was wrong with its reply."""

from collections.abc import Sequence

from surestep.problems import PROBLEMS_SHOWN, Problem, as_lines
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.instructions import FINAL_TOOL
from surestep.structured.asking.terms import Plan

CUT_OFF = "Your reply was cut off because it was too long. Give the whole reply again, but much shorter."
_ROOM_FOR_A_WORD = 15
"""In characters. It is ample, as models overshoot."""


def feedback(step: PromptStep, plan: Plan, problems: Sequence[Problem]) -> str:
    orders = map(_order, problems[:PROBLEMS_SHOWN] if plan.profile.needs_guidance else ())
    listed = "".join(f"\n- {line}{next(orders, '')}" for line in as_lines(problems))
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
