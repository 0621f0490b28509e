from surestep.interpreter.budget import Budget
from surestep.interpreter.context import Frame, Produced, Visit
from surestep.interpreter.judge import accept
from surestep.interpreter.stops import Degraded, Errored, Fatal, Trouble
from surestep.interpreter.verdicts import admit
from surestep.spec.compiled import WorkflowStep
from surestep.values import dump_json


async def run_workflow(visit: Visit, step: WorkflowStep) -> Produced:
    flow, run = step.workflow, visit.frame.run
    given = step.args.evaluate(visit.scope) if step.args else {}
    args = admit(visit, visit.key("verdict", "args"), given, flow.input)
    if not args.ok:
        raise Degraded.invalid(f"`args` for `{flow.name}`", args.problems, dump_json(given))
    budget = Budget(flow.limits, visit.budget)
    branch = visit.branch.fork()
    try:
        value, _ = await visit.run_flow(
            Frame(run, flow, args.value, budget, branch, f"{visit.id}/", f"{visit.name}.", visit.is_last)
        )
    except Degraded as inner:
        raise _as_own(Degraded("workflow", inner.message, inner.problems, inner.reply), inner) from None
    except (Errored, Fatal) as inner:
        if isinstance(inner, Fatal) and not inner.replays:
            raise
        raise _as_own(Errored("workflow", inner.message, inner.retry_keys), inner) from None
    finally:
        visit.branch.join([branch])
    produced = await accept(visit, value, f"The result of `{flow.name}`", branch.answer or "")
    if branch.degraded:
        produced.error = Degraded("workflow", f"A step of `{flow.name}` degraded.").error
    return produced


def _as_own(trouble: Trouble, inner: Trouble | Fatal) -> Trouble:
    trouble.step, trouble.detail = inner.step, inner.detail
    trouble.reported = isinstance(inner, Degraded)
    return trouble
