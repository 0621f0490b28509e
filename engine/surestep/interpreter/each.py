"""`each`: one step over a list."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from surestep.expr import Expression
from surestep.interpreter.budget import Budget, ItemBudget
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.events import ItemStarted
from surestep.interpreter.fanout import side_by_side
from surestep.interpreter.judge import consult_hook
from surestep.interpreter.policies import report
from surestep.interpreter.stops import Degraded, Fatal, Stop
from surestep.spec.compiled import ParallelStep, WorkflowStep
from surestep.values import Json, dump_json


async def run_each(
    visit: Visit, each: Expression, run_one: Callable[[Visit], Awaitable[Produced]]
) -> Produced:
    items = each.evaluate(visit.scope)
    if not isinstance(items, list):
        raise Fatal("expression", f"{each.position}: `each` must give a list, not {dump_json(items)[:200]}")
    forks: list[Visit] = []
    takes_steps = isinstance(visit.step, WorkflowStep | ParallelStep)
    shared = Budget({}, visit.frame.budget)

    def run_item(index: int) -> Awaitable[Produced]:
        scope = {**visit.scope, "item": items[index], "index": index}
        fork = visit.fork(index, scope=scope, calls={tool: [] for tool in visit.calls}, is_item=True)
        if takes_steps:
            fork.frame = replace(visit.frame, budget=ItemBudget({}, shared))
        forks.append(fork)
        fork.emit(ItemStarted, index=index, item=items[index])
        return run_one(fork)

    try:
        outcomes, stop = await side_by_side(
            visit, f"{visit.key}:items", len(items), visit.step.concurrency, run_item
        )
    finally:
        visit.branch.join([fork.branch for fork in forks])
    for fork in forks:
        for tool, calls in fork.calls.items():
            visit.calls[tool] += calls
    visit.items = [_entry(items[index], index, outcome) for index, outcome in outcomes.items()]
    if stop:
        raise stop
    kept = [outcome for outcome in outcomes.values() if isinstance(outcome, Produced) and not outcome.skipped]
    produced = Produced([one.output for one in kept], "\n\n".join(one.text for one in kept if one.text))
    produced.error = next((entry["error"] for entry in visit.items if entry["error"]), None)
    if problems := await consult_hook(visit, visit.key, produced, produced.error is not None):
        # The step's policies are for one item, so none of them can take over here.
        rejection = Degraded.invalid("The list of outputs", problems)
        report(visit, rejection)
        raise rejection
    return produced


def _entry(item: Json, index: int, outcome: Produced | Stop) -> Json:
    output = outcome.output if isinstance(outcome, Produced) else None
    return {"item": item, "index": index, "output": output, "error": outcome.error}
