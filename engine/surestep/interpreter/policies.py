"""`degrade` and `on_error`: what takes over when a step has no output of its own."""

from surestep.events import ErrorHandled, StructuredDegraded, TransitionTaken
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.judge import judge
from surestep.interpreter.routing import is_open, tell_skipped, transition_of
from surestep.interpreter.stops import Degraded, Diverted, Fatal, Trouble
from surestep.interpreter.transitions import Decision
from surestep.interpreter.verdicts import error_of
from surestep.spec.compiled import Fail, Policy, PromptStep, Skip, Substitute


async def recover(visit: Visit, trouble: Trouble) -> Produced:
    """Applies the step's policy. With none, the trouble goes on up."""
    policy = visit.step.degrade if isinstance(trouble, Degraded) else visit.step.on_error
    if policy is None or not is_open(visit.frame, policy):
        if policy:
            tell_skipped(visit, policy)
        report(visit, trouble)
        raise trouble
    report(visit, trouble, policy)
    trouble.error = error_of(visit, trouble)
    scope = {**visit.scope, "error": trouble.error, "calls": visit.calls}
    action = policy.action
    if isinstance(action, Skip):
        visit.branch.degraded = True
        return Produced(None, error=trouble.error, skipped=True)
    if isinstance(action, Substitute):
        value = action.value.evaluate(scope)
        is_text = isinstance(visit.step, PromptStep) and not visit.step.output and isinstance(value, str)
        try:
            text = value if is_text else trouble.text
            produced = await judge(visit, value, "The policy's value", text, degraded=True)
        except Degraded as refusal:
            raise Fatal("fail", f"{policy.position}: {refusal.message}", trouble.reply) from None
        visit.branch.degraded = True
        produced.error = trouble.error
        return produced
    if isinstance(action, Fail):
        visit.emit(TransitionTaken, action="fail", edge=policy.id)
        failure = Fatal("fail", action.message.render(scope), trouble.reply)
        failure.retry_keys = trouble.retry_keys
        raise failure
    raise Diverted(Decision(transition_of(action, scope), policy.id), trouble)


def report(visit: Visit, trouble: Trouble, policy: Policy | None = None) -> None:
    """One warning for one trouble, however far up it goes. An error that nothing handles is the run's own."""
    trouble.step = trouble.step or visit.name
    if isinstance(trouble, Degraded):
        if policy or not trouble.reported:
            details = {"kind": trouble.kind, "error": trouble.message, "problems": trouble.problems}
            visit.emit(StructuredDegraded, edge=policy and policy.id, **details)
    elif policy:
        visit.emit(ErrorHandled, kind=trouble.kind, error=trouble.message, edge=policy.id)
    else:
        return
    if not trouble.reported:
        trouble.reported = True
        visit.warn(trouble.message, trouble.step)
