from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.judge import accept
from surestep.spec.compiled import SetStep


async def run_set(visit: Visit, step: SetStep) -> Produced:
    return await accept(visit, step.value.evaluate(visit.scope), "The computed value")
