"""Work done side by side: the items of an `each`, the branches of a `parallel`, the calls of one turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from surestep.expr import ExpressionError
from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Returned
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Fatal, Stop, Suspended, most_urgent
from surestep.spec.sandbox import MAX_TASKS
from surestep.values import Json

Done = TypeVar("Done")


async def side_by_side(
    visit: Visit,
    key: Key,
    count: int,
    width: int,
    work: Callable[[int], Awaitable[Done]],
    outcomes: dict[int, Done | Stop],
) -> Stop | None:
    """Does `work` for each index that `outcomes` lacks, `width` at a time. Gives the stop, if there is one.

    After a stop the running ones finish and no more start. One that waits gives up its place.
    How far that got depends on timing, so it is journaled under `key`, and a replay goes exactly as far.
    """
    run = visit.frame.run
    recorded = run.journal.find(key)
    extent: Json = {"started": 0, "final": False, "left": []}
    if recorded and isinstance(recorded.outcome, Returned):
        extent = recorded.outcome.value
    end = extent["started"] if extent["final"] else count
    left = set(extent["left"])
    started = 0
    stopping = False

    async def worker() -> None:
        nonlocal started, stopping
        while True:
            await run.share_the_loop()
            while started in outcomes:
                started += 1
            if started >= end or (stopping and started >= extent["started"]):
                return
            index = started
            started += 1
            try:
                outcomes[index] = await work(index)
            except ExpressionError as error:
                outcomes[index], stopping = Fatal("expression", str(error)), True
            except Stop as stop:
                outcomes[index] = stop.with_traceback(None)
                stopping |= not isinstance(stop, Suspended)
            if index in left:
                del outcomes[index]

    workers = min(width, end - len(outcomes))
    if run.program.bundle.sandbox:
        workers = min(workers, max(1, MAX_TASKS - run.tasks))
    run.tasks += workers
    try:
        await _all_of([worker() for _ in range(workers)])
    finally:
        run.tasks -= workers
    stops = {index: outcome for index in sorted(outcomes) if isinstance(outcome := outcomes[index], Stop)}
    if not stops:
        return None
    stop = most_urgent(list(stops.values()))
    final = not isinstance(stop, Suspended) and (not isinstance(stop, Fatal) or stop.replays)
    waiting = [index for index, outcome in stops.items() if isinstance(outcome, Suspended)] if final else []
    reached = {"started": max(started, extent["started"]), "final": final, "left": waiting}
    if count > 1 and not extent["final"] and reached != extent:
        visit.note(key, Returned(reached))
    if stop.retry_keys:
        stop.retry_keys = [*stop.retry_keys, key]
    return stop


async def _all_of(workers: Sequence[Awaitable[None]]) -> None:
    if len(workers) == 1:
        await workers[0]
        return
    tasks = [asyncio.ensure_future(worker) for worker in workers]
    try:
        await asyncio.gather(*tasks)
    except BaseException:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        raise
