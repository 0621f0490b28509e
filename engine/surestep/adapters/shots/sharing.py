"""Slow work that many runs need, done once and off their event loops."""

import asyncio
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class Shared(Generic[T]):
    """Keeps the latest results. Those who wait for one hold no thread, and a failure is not kept."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._futures: OrderedDict[Hashable, Future[T]] = OrderedDict()
        self._lock = threading.Lock()

    async def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            future = self._futures.get(key)
            if future is None or (future.done() and future.exception()):
                future = self._futures[key] = Future()
                future.set_running_or_notify_cancel()  # So that no one waiter can cancel it.
                threading.Thread(target=_settle, args=(future, make), daemon=True).start()
            self._futures.move_to_end(key)
            while len(self._futures) > self._size:
                self._futures.popitem(last=False)
        return future.result() if future.done() else await asyncio.wrap_future(future)


def _settle(future: Future[T], make: Callable[[], T]) -> None:
    try:
        future.set_result(make())
    except Exception as error:
        future.set_exception(error)
