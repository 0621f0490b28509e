"""LiteLLM itself: a quiet import, and the one event loop that all of its calls run on.

LiteLLM keeps clients and a logging task for each loop that it meets, and never learns that a loop has ended.
With one loop for the process, nothing leaks however many runs there are, and they share connections.
"""

import asyncio
import atexit
import logging
import os
import threading
import warnings
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

from surestep.adapters.models.remote.bridge.isolation import ContextExecutor

T = TypeVar("T")

_IMPORT_SETTINGS = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
}
"""Without these, LiteLLM fetches two tables from GitHub and reads `.env`."""
_DROPPED_CALL = r"coroutine '\S+\.(acompletion|async_completion|async_streaming)\w*' was never awaited"
_CONTENT_IN_CHUNKS = r"(?s)Pydantic serializer warnings.*field_name='content', input_value=\[\{'type'"
_EXIT_SECONDS = 10

_loops: dict[int, tuple[asyncio.AbstractEventLoop, threading.Thread]] = {}
"""By process id: a forked child inherits the loop, but not its thread."""
_starting = threading.Lock()
_importing = threading.Lock()


def load_litellm() -> Any:
    with _importing:
        return _import()


async def import_litellm() -> None:
    """On LiteLLM's thread, since the seconds that it takes would hold up every other call."""
    if not _import.cache_info().currsize:
        await asyncio.wrap_future(submit(_load()))


async def _load() -> None:
    load_litellm()


@cache
def _import() -> Any:
    for name, value in _IMPORT_SETTINGS.items():
        os.environ.setdefault(name, value)
    if "LITELLM_LOG" not in os.environ:
        logging.getLogger("LiteLLM").disabled = True
    from urllib.request import getproxies

    import litellm
    from litellm.llms.custom_httpx.async_client_cleanup import close_litellm_async_clients

    litellm.suppress_debug_info = True
    if any(proxy.lower().startswith("socks") for proxy in getproxies().values()):
        litellm.disable_aiohttp_transport = True  # aiohttp would speak HTTP to it. httpx speaks SOCKS.
    warnings.filterwarnings("ignore", module=r"litellm\b")
    # LiteLLM makes each call's coroutine on a thread, and drops it if the call is cancelled meanwhile.
    warnings.filterwarnings("ignore", _DROPPED_CALL, RuntimeWarning)
    warnings.filterwarnings("ignore", _CONTENT_IN_CHUNKS, UserWarning)
    # The last exit handler to be registered runs first, and LiteLLM would register this one later.
    litellm._register_async_client_cleanup_once()
    atexit.register(_stop_loop, close_litellm_async_clients)
    return litellm


def submit(call: Coroutine[Any, Any, T]) -> Future[T]:
    """Runs a coroutine on LiteLLM's loop. Cancelling the future cancels it."""
    with _starting:
        if os.getpid() not in _loops:
            loop = asyncio.new_event_loop()
            loop.set_default_executor(ContextExecutor())
            loop.set_exception_handler(_log_quietly)
            thread = threading.Thread(target=loop.run_forever, name="surestep-litellm", daemon=True)
            _loops[os.getpid()] = loop, thread
            thread.start()
        loop, _ = _loops[os.getpid()]
    return asyncio.run_coroutine_threadsafe(call, loop)


def _stop_loop(close_clients: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """LiteLLM goes on logging after a call has returned, and its exit handlers use the same clients, queue
    and lazy imports from the main thread. With both threads at work, the process may never exit."""
    if running := _loops.pop(os.getpid(), None):
        loop, thread = running
        closing = asyncio.run_coroutine_threadsafe(close_clients(), loop)
        closing.add_done_callback(lambda _: loop.call_soon_threadsafe(loop.stop))
        thread.join(_EXIT_SECONDS)


def _log_quietly(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """A call may fail just as its caller gives up on it, which asyncio would print as a lost error."""
    logging.getLogger(__name__).debug(context["message"])
