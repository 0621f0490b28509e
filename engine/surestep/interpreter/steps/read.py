from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Failed, FileRead, Returned
from surestep.interpreter.judge import accept
from surestep.interpreter.stops import Errored
from surestep.spec.compiled import ReadStep


async def run_read(visit: Visit, step: ReadStep) -> Produced:
    key, path = visit.key("file"), step.path.render(visit.scope).strip()
    outcome = await visit.perform(FileRead(key, visit.name, step, path), digest_of(path))
    if isinstance(outcome, Failed):
        raise Errored(outcome.kind, outcome.message, [key])
    assert isinstance(outcome, Returned)
    return await accept(visit, outcome.value, f"The content of {path[:200]!r}")
