"""Work done side by side: the items of an `each`, the branches of a `parallel`, the calls of one turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from surestep.expr import ExpressionError
from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Returned
from surestep.interpreter.stops import Fatal, Stop, Suspended, most_urgent
from surestep.values import Json

Done = TypeVar("Done")


async def side_by_side(
    visit: Visit, key: str, count: int, width: int, work: Callable[[int], Awaitable[Done]]
) -> tuple[dict[int, Done | Stop], Stop | None]:
    """Does `work` for each index, `width` at a time. Gives what each came to, in order, and the stop if any.

    After a stop the running ones finish and no more start. One that waits gives up its place.
    How far that got depends on timing, so it is journaled under `key`, and a replay goes exactly as far.
    """
    recorded = visit.recall(key)
    extent: Json = (
        recorded.value if isinstance(recorded, Returned) else {"started": 0, "final": False, "left": []}
    )
    end = extent["started"] if extent["final"] else count
    left = set(extent["left"])
    finished: dict[int, Done | Stop] = {}
    started = 0
    stopping = False

    async def worker() -> None:
        nonlocal started, stopping
        while started < end and (not stopping or started < extent["started"]):
            index = started
            started += 1
            try:
                finished[index] = await work(index)
            except ExpressionError as error:
                finished[index], stopping = Fatal("expression", str(error)), True
            except Stop as stop:
                finished[index] = stop.with_traceback(None)
                stopping |= not isinstance(stop, Suspended)
            if index in left:
                del finished[index]

    await _all_of([worker() for _ in range(min(width, end))])
    ordered = dict(sorted(finished.items()))
    stops = [outcome for outcome in ordered.values() if isinstance(outcome, Stop)]
    if not stops:
        return ordered, None
    stop = most_urgent(stops)
    final = not isinstance(stop, Suspended) and (not isinstance(stop, Fatal) or stop.replays)
    waiting = [index for index, outcome in ordered.items() if isinstance(outcome, Suspended)]
    reached = {"started": started, "final": final, "left": waiting if final else []}
    if count > 1 and not extent["final"] and reached != extent:
        visit.frame.run.journal.record(key, Returned(reached))
    if stop.retry_keys:
        stop.retry_keys = [*stop.retry_keys, key]
    return {index: outcome for index, outcome in ordered.items() if not isinstance(outcome, Suspended)}, stop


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
