"""Keeps LiteLLM, and the clients that it loads, to the environment of the run that it serves.

They read `os.environ` in hundreds of places, and fill in from it whatever a call leaves out: a token, a role,
an address. So within a call for a run with `env=`, and nowhere else, `os.environ` shows that run's variables.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, wraps
from hashlib import sha256
from typing import Any, NamedTuple

from surestep.adapters.environment import BASICS, OwnEnvironment, process_env
from surestep.adapters.secret_signs import is_secret_name

_SETTINGS = ("SSL_", "AIOHTTP_", "LITELLM_LOCAL_", "LITELLM_MODE", "LITELLM_LOG")
"""How the variables start that set up the libraries for the whole process."""


class _View(NamedTuple):
    variables: dict[Any, Any]
    """Encoded, as `os.environ` keeps them."""
    digest: str


_view: ContextVar[_View | None] = ContextVar("view", default=None)


@contextmanager
def confined_to(env: Mapping[str, str]) -> Iterator[None]:
    """Does nothing for the process's own environment."""
    if not isinstance(env, OwnEnvironment):
        yield
        return
    _install()
    shown = {name: value for name, value in env.items() if not _is_shared(name)}
    digest = sha256(ascii(sorted(shown.items())).encode()).hexdigest()
    shown |= {name: value for name, value in process_env().items() if _is_shared(name)}
    key, value = os.environ.encodekey, os.environ.encodevalue
    token = _view.set(_View({key(name): value(text) for name, text in shown.items()}, digest))
    try:
        yield
    finally:
        _view.reset(token)


class ContextExecutor(ThreadPoolExecutor):
    """What a call hands to a thread stays confined."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        return super().submit(copy_context().run, function, *arguments, **options)


def _is_shared(name: str) -> bool:
    return name in BASICS or (name.startswith(_SETTINGS) and not is_secret_name(name))


@cache
def _install() -> None:
    """After LiteLLM is imported."""
    from litellm.caching.llm_caching_handler import LLMClientCache

    class ByContext(type(os.environ)):  # type: ignore[misc]
        @property
        def _data(self) -> Any:
            return view.variables if (view := _view.get()) else vars(self)["_data"]

    os.environ.__class__ = ByContext
    # A client holds what it read when it was made, and may keep cookies.
    clients: Any = LLMClientCache
    for name in ("get_cache", "set_cache", "async_get_cache", "async_set_cache"):
        setattr(clients, name, _by_environment(getattr(clients, name)))


def _by_environment(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def scoped(clients: Any, key: str, *arguments: Any, **options: Any) -> Any:
        return method(
            clients, f"{key}-{view.digest}" if (view := _view.get()) else key, *arguments, **options
        )

    return scoped
