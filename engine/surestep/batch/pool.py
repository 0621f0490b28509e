"""A bounded number of rows at work, however many there are."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from typing import TypeVar

from surestep.errors import UsageError

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 1_000

Item = TypeVar("Item")
Done = TypeVar("Done")


def check_concurrency(concurrency: int) -> None:
    if not isinstance(concurrency, int) or not 1 <= concurrency <= MAX_CONCURRENCY:
        raise UsageError(f"The concurrency must be from 1 to {MAX_CONCURRENCY:,}, not {concurrency!r}.")


async def each_of(items: Iterable[Item] | AsyncIterable[Item]) -> AsyncIterator[Item]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item


async def as_finished(
    items: Iterable[Item] | AsyncIterable[Item], work: Callable[[Item], Awaitable[Done]], concurrency: int
) -> AsyncGenerator[Done]:
    """A slow reader holds the work back. Closing this, or an error in `work`, cancels what is at work.

    If `items` raises, the work in hand is finished and given first.
    """
    finished: asyncio.Queue[asyncio.Task[Done] | None] = asyncio.Queue()
    places = asyncio.Semaphore(concurrency)
    at_work: set[asyncio.Task[Done]] = set()

    async def work_on(item: Item) -> Done:
        return await work(item)

    async def feed() -> None:
        await places.acquire()
        async for item in each_of(items):
            task = asyncio.create_task(work_on(item))
            at_work.add(task)
            task.add_done_callback(finished.put_nowait)
            await places.acquire()

    feeder = asyncio.create_task(feed())
    feeder.add_done_callback(lambda _: finished.put_nowait(None))
    try:
        while at_work or not feeder.done():
            if task := await finished.get():
                at_work.remove(task)
                done = task.result()
                places.release()
                yield done
        await feeder
    finally:
        for unfinished in (feeder, *at_work):
            unfinished.cancel()
        await asyncio.gather(feeder, *at_work, return_exceptions=True)
