from surestep.interpreter.budget import Budget
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.fanout import side_by_side
from surestep.interpreter.judge import accept
from surestep.interpreter.stops import Stop
from surestep.spec.compiled import ParallelStep


async def run_parallel(visit: Visit, step: ParallelStep) -> Produced:
    forks = [visit.fork(f"{visit.id}.{name}", Budget({}, visit.budget)) for name in step.branches]
    for fork, (name, branch) in zip(forks, step.branches.items(), strict=True):
        fork.step, fork.name, fork.is_item = branch, f"{visit.name}.{name}", False
    outcomes: dict[int, Produced | Stop] = {}
    try:
        stop = await side_by_side(
            visit,
            visit.key("branches"),
            len(forks),
            len(forks),
            lambda index: visit.execute(forks[index]),
            outcomes,
        )
    finally:
        visit.branch.join([fork.branch for fork in forks])
    if stop:
        raise stop
    done = [outcome for _, outcome in sorted(outcomes.items()) if isinstance(outcome, Produced)]
    output = {name: one.output for name, one in zip(step.branches, done, strict=True)}
    produced = await accept(
        visit, output, "The branches' output", "\n\n".join(o.text for o in done if o.text)
    )
    produced.error = next((one.error for one in done if one.error), None)
    produced.decision = produced.decision or next((one.decision for one in done if one.decision), None)
    return produced
