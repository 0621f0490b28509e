from surestep.expr import ExpressionError
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.effects import Pause, Returned
from surestep.interpreter.judge import accept
from surestep.spec.compiled import WaitStep
from surestep.spec.format import MAX_SECONDS
from surestep.values import dump_json


async def run_wait(visit: Visit, step: WaitStep) -> Produced:
    seconds = step.seconds.evaluate(visit.scope)
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 <= seconds <= MAX_SECONDS:
        message = (
            f"`wait` must be a number of seconds from 0 to {MAX_SECONDS:,}, not {dump_json(seconds)[:200]}"
        )
        raise ExpressionError(message, step.seconds.position)
    run, start = visit.frame.run, visit.key("pause", "start")
    if not (visit.has(start) or run.retell):
        await visit.commit(start, Returned())
    began = run.journal.find(start)
    left = began.ended + seconds - run.journal.clock() if began else seconds
    await visit.perform(Pause(visit.key("pause"), max(min(left, seconds), 0)))
    return await accept(visit, None, "The step's value")
