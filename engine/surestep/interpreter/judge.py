"""Whether a value may leave a step: the gate, then the program's own model and hook."""

from surestep.events import StructuredValidated
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.hooks import ask_hook, check_output_model
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Degraded
from surestep.interpreter.transitions import Decision, Reject
from surestep.interpreter.verdicts import verdict_on
from surestep.problems import Problem
from surestep.structured.gate import gate
from surestep.values import Json, as_text


async def judge(
    visit: Visit, value: Json, subject: str, text: str = "", reply: str | None = None, degraded: bool = False
) -> Produced:
    """Raises `Degraded`, whose message begins with `subject`, if the value is refused."""
    step, run = visit.step, visit.frame.run
    scope = {**visit.scope, "text": text, "calls": visit.calls} if step.rules else visit.scope
    # Numbered whether or not there are hooks, so that the keys after it don't depend on them.
    key = visit.next_key("response")
    if run.journal.is_durable and (step.output or step.rules):
        verdict = verdict_on(visit, key, value, lambda: gate(value, step.output, step.rules, scope))
    else:
        verdict = gate(value, step.output, step.rules, scope)
    problems = list(verdict.problems)
    produced = Produced(verdict.value, text)
    if not problems and (run.resumed or run.output_models):
        problems = await check_output_model(visit, key.then("output_model"), verdict.value)
    if not problems and (run.resumed or run.on_response) and not visit.is_item and visit.vote is None:
        problems = await consult_hook(visit, key, produced, degraded)
    if problems:
        raise Degraded.invalid(subject, problems, as_text(value) if reply is None else reply)
    return produced


async def consult_hook(visit: Visit, key: Key, produced: Produced, degraded: bool) -> list[Problem]:
    transition = await ask_hook(visit, key.then("hook"), produced.output, produced.text, degraded)
    if isinstance(transition, Reject):
        return [Problem("", str(transition.message))]
    produced.decision = Decision(transition) if transition else None
    return []


async def accept(visit: Visit, value: Json, subject: str, text: str = "") -> Produced:
    """For a value that no model wrote, and so none can repair."""
    produced = await judge(visit, value, subject, text)
    announce(visit, produced)
    return produced


def announce(visit: Visit, produced: Produced, repaired: bool = False, mended: bool = False) -> None:
    if visit.heard and (visit.step.output or visit.step.rules):
        visit.emit(StructuredValidated, value=produced.output, repaired=repaired, mended=mended)
