from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.judge import accept
from surestep.interpreter.stops import Degraded
from surestep.interpreter.subflows import run_subflow
from surestep.interpreter.verdicts import admitted
from surestep.spec.compiled import WorkflowStep


async def run_workflow(visit: Visit, step: WorkflowStep) -> Produced:
    flow = step.workflow
    given = step.args.evaluate(visit.scope) if step.args else {}
    args = admitted(visit, visit.key("verdict", "args"), given, flow.input, f"`args` for `{flow.name}`")
    value, branch = await run_subflow(visit, flow, args, visit.id, visit.name, visit.is_last)
    produced = await accept(visit, value, f"The result of `{flow.name}`", branch.answer or "")
    if branch.degraded:
        produced.error = Degraded("workflow", f"A step of `{flow.name}` degraded.").error
    return produced
