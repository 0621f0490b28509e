"""Running another workflow, for a `workflow` step or as a tool."""

from surestep.interpreter.budget import Budget
from surestep.interpreter.context import BranchState, Frame, Visit
from surestep.interpreter.stops import Degraded, Errored, Fatal, Trouble
from surestep.spec.compiled import Flow
from surestep.values import Json


async def run_subflow(
    visit: Visit, flow: Flow, input: Json, owner: str, name: str, is_last: bool
) -> tuple[Json, BranchState]:
    """Its visits' ids follow `owner`, and its steps' names `name`. Its trouble becomes the caller's own."""
    branch = visit.branch.fork()
    budget = Budget(flow.limits, visit.budget)
    meter = visit.frame.meter.within(flow.limits, f"{owner}/")
    try:
        value, _ = await visit.run_flow(
            Frame(visit.frame.run, flow, input, budget, meter, branch, f"{owner}/", f"{name}.", is_last)
        )
    except Degraded as inner:
        raise _as_own(Degraded("workflow", inner.message, inner.problems, inner.reply), inner) from None
    except (Errored, Fatal) as inner:
        if isinstance(inner, Fatal) and not inner.replays:
            raise
        raise _as_own(Errored("workflow", inner.message, inner.retry_keys), inner) from None
    finally:
        visit.branch.join([branch])
    return value, branch


def _as_own(trouble: Trouble, inner: Trouble | Fatal) -> Trouble:
    trouble.step, trouble.detail = inner.step, inner.detail
    trouble.reported = isinstance(inner, Degraded)
    return trouble
