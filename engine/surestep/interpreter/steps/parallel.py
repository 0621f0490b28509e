from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.fanout import side_by_side
from surestep.interpreter.judge import accept
from surestep.spec.compiled import ParallelStep


async def run_parallel(visit: Visit, step: ParallelStep) -> Produced:
    forks = [
        visit.fork(name, step=branch, name=f"{visit.name}.{name}", is_item=False)
        for name, branch in step.branches.items()
    ]
    try:
        outcomes, stop = await side_by_side(
            visit, f"{visit.key}:branches", len(forks), len(forks), lambda index: visit.execute(forks[index])
        )
    finally:
        visit.branch.join([fork.branch for fork in forks])
    if stop:
        raise stop
    done = [outcome for outcome in outcomes.values() if isinstance(outcome, Produced)]
    output = {name: one.output for name, one in zip(step.branches, done, strict=True)}
    produced = await accept(
        visit, output, "The branches' output", "\n\n".join(o.text for o in done if o.text)
    )
    produced.error = next((one.error for one in done if one.error), None)
    produced.decision = produced.decision or next((one.decision for one in done if one.decision), None)
    return produced
