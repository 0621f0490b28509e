"""Tells whether Python objects would do the same work: by their code, and by the values that it reaches."""

import asyncio
import hashlib
import io
import logging
import os
import ssl
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import TypeVar
from weakref import ref

from surestep.adapters.tools.code import ENV_READERS, variables_among

Key = TypeVar("Key")
Kept = TypeVar("Kept")

MAX_PARTS = 200_000
_REMEMBERED = 1_000

_SCALARS = (type(None), bool, int, float, complex, str, bytes, type(...))
_MACHINERY = (
    *(type(lock) for lock in (threading.Lock(), threading.RLock())),
    *(
        threading.Thread,
        threading.Condition,
        threading.local,
        Executor,
        asyncio.AbstractEventLoop,
        asyncio.Future,
    ),
    *(logging.Logger, ssl.SSLContext),
)
"""It carries work out, and has no say in what the work is."""

_opaque: dict[int, tuple[object, str]] = {}
"""Holds each object, so that no other can get its `id`."""
_origins: dict[str, str] = {}
"""From the state that objects were left in by a batch, to their fingerprint when it began."""


class Fingerprint:
    def __init__(self, subject: object) -> None:
        self._subject = subject
        walk = _Walk(subject)
        self.digest = _origins.get(walk.digest, walk.digest)
        self.opaque = walk.opaque
        """The type of a part that can't be read, and so is only ever the same as itself."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """A model that counts its calls, or a tool that fills a cache, is still the same afterwards."""
        try:
            yield
        finally:
            _remember(_origins, _Walk(self._subject).digest, self.digest)


class _Walk:
    def __init__(self, subject: object) -> None:
        self.opaque: str | None = None
        self._seen: dict[int, tuple[int, object]] = {}
        try:
            self.digest = self._digest(subject)
        except (RecursionError, RuntimeError):
            # Too deep, or another thread changed it meanwhile.
            self.digest, self.opaque = os.urandom(16).hex(), type(subject).__name__

    def _digest(self, value: object) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if isinstance(value, _MACHINERY):
            return type(value).__name__
        if type(value) not in (tuple, frozenset):
            if id(value) in self._seen:
                return f"#{self._seen[id(value)][0]}"
            self._seen[id(value)] = len(self._seen), value
        parts = self._parts(value) if len(self._seen) < MAX_PARTS else None
        if parts is None:
            self.opaque = type(value).__name__
            return _remember(_opaque, id(value), _opaque.get(id(value)) or (value, os.urandom(16).hex()))[1]
        text = ",".join([type(value).__name__, *map(self._digest, parts)])
        return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()

    def _parts(self, value: object) -> Iterable[object] | None:
        if type(value) in (list, tuple):
            return value  # type: ignore[return-value]
        match value:
            case set() | frozenset():
                return sorted(value, key=repr)
            case dict() | MappingProxyType() if type(value) in (dict, MappingProxyType):
                return list(value.items())
            case ModuleType():
                return [value.__name__]
            case MethodType():
                return [value.__func__, value.__self__]
            case BuiltinFunctionType():
                return [value.__qualname__, value.__self__]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget]
            case CellType():
                return [] if value == CellType() else [value.cell_contents]
            case CodeType():
                return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
            case FunctionType():
                return _function_parts(value)
            case type():
                return _class_parts(value)
            case ref():
                return [value()]
            case ContextVar():
                return [value.name, value.get(None)]
            case io.StringIO() | io.BytesIO() if not value.closed:
                return [value.getvalue()]
            case io.IOBase():  # Where a log is written has no say in the work.
                return [getattr(value, "name", None)] if getattr(value, "mode", "") in ("r", "rb") else []
        if wrapped := getattr(value, "__dict__", {}).get("__wrapped__"):
            return [wrapped, _instance_parts(value)]
        return _instance_parts(value)


def _function_parts(function: FunctionType) -> list[object]:
    parts: list[object] = [function.__qualname__, function.__closure__, function.__defaults__]
    if _is_installed(function.__code__.co_filename):
        return [function.__module__, *parts]
    names = set(_names(function.__code__))
    used = {name: function.__globals__[name] for name in sorted(names) if name in function.__globals__}
    # `settings.RATE` reads a module's member.
    for name, module in list(used.items()):
        if isinstance(module, ModuleType) and not _is_installed(getattr(module, "__file__", None)):
            used[name] = {member: vars(module)[member] for member in sorted(names & vars(module).keys())}
    parts += [function.__code__, function.__kwdefaults__, repr(function.__annotations__), vars(function)]
    texts = (text for text in function.__code__.co_consts if isinstance(text, str))
    return [*parts, used, variables_among(texts) if names & ENV_READERS else None]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _class_parts(kind: type) -> list[object]:
    if kind.__module__ != "__main__" and _is_installed(
        getattr(sys.modules.get(kind.__module__), "__file__", None)
    ):
        return [kind.__module__, kind.__qualname__]
    own = {
        name: member
        for name, member in vars(kind).items()
        if isinstance(member, FunctionType | classmethod | staticmethod)
        or not (name.startswith(("__", "_abc")) or type(member).__name__.endswith("descriptor"))
    }
    fields = repr(getattr(kind, "model_fields", None))
    return [kind.__qualname__, kind.__bases__, own, vars(kind).get("__call__"), fields]


def _instance_parts(value: object) -> list[object] | None:
    """What `pickle` would save of it."""
    try:
        reduced = value.__reduce_ex__(2)
    except Exception:
        return [type(value), vars(value)] if getattr(value, "__dict__", None) else None
    if isinstance(reduced, str):
        return [reduced]
    return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced[1:])]


@cache
def _is_installed(file: str | None) -> bool:
    """A library's code is known by its name: following it would reach all of the process's state."""
    libraries = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    libraries += [os.path.dirname(os.path.dirname(__file__)), "<frozen"]
    return file is None or file.startswith(tuple(libraries)) or "site-packages" in file


def _remember(table: dict[Key, Kept], key: Key, value: Kept) -> Kept:
    table[key] = value
    if len(table) > _REMEMBERED:
        table.pop(next(iter(table)), None)
    return value
