"""`timeout` on a step that is made of other steps."""

import asyncio
from collections import ChainMap
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from surestep.interpreter.budget import Budget
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.effects import Returned
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Errored
from surestep.spec.compiled import Step

Kind = TypeVar("Kind", bound=Step)
Runner = Callable[[Visit, Kind], Awaitable[Produced]]


def timed(run: Runner[Kind]) -> Runner[Kind]:
    """The journal says whether the step was in time: null if so, and otherwise what it had spent.

    A replay can't find the point where the time ran out, so it passes over all that was cut short.
    """

    async def run_in_time(visit: Visit, step: Kind) -> Produced:
        if step.timeout is None:
            return await run(visit, step)
        key = visit.key("timeout")
        recorded = visit.frame.run.journal.find(key)
        if recorded is None or not isinstance(recorded.outcome, Returned):
            if produced := await _attempt(run, visit, step, key):
                return produced
        elif recorded.outcome.value is None:
            return await run(visit, step)
        else:
            visit.branch.time = recorded.ended
            visit.budget.spend(Budget.from_json(recorded.outcome.value))
        raise Errored("timeout", f"The step did not finish within {step.timeout:g} s.", [key])

    return run_in_time


async def _attempt(run: Runner[Kind], visit: Visit, step: Kind, key: Key) -> Produced | None:
    """None if the time ran out. Then it leaves nothing behind but what it spent."""
    memories = ChainMap({}, visit.frame.memories)
    trial = replace(visit, frame=replace(visit.frame, memories=memories), branch=visit.branch.fork())
    timer = asyncio.timeout(None if visit.frame.run.retell else step.timeout)
    in_time = True
    try:
        async with timer:
            produced = await run(trial, step)
    except TimeoutError:
        if not timer.expired():
            raise
        in_time = False
        await visit.commit(key, Returned(visit.budget.to_json()))
        return None
    finally:
        if in_time:
            visit.branch.join([trial.branch])
            visit.numbered = trial.numbered
            visit.frame.memories.update(memories.maps[0])
    visit.note(key, Returned())
    return produced
