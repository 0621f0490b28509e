"""The keyword arguments of `Workflow`'s methods, and the options and the host that they stand for."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

from pydantic import BaseModel

from surestep.adapters.environment import own_env
from surestep.errors import UsageError
from surestep.events import Event
from surestep.hosts.memory import (
    MemoryRun,
    continuation_of,
)
from surestep.hosts.options import Options
from surestep.hosts.owners import require_same_tenant, saved_owner
from surestep.hosts.sql import Store
from surestep.hosts.sql.host import StoreHost
from surestep.interpreter.result import Result
from surestep.interpreter.transitions import Hook
from surestep.model import Model
from surestep.spelling import did_you_mean

if TYPE_CHECKING:
    from surestep.evaluation.results import Evaluation

StoreLike = Store | str | PathLike[str]

_NOT_OPTIONS = ("store", "profile", "vars")
"""These choose the host and the program."""


class RunOptions(TypedDict, total=False):
    model: str | Model | None
    """Replaces every step's first model."""
    api_base: str | None
    api_key: str | None
    """The key for that model's server."""
    models: Mapping[str, str | Model]
    """An id or an object for each model that a file names, fallbacks included."""
    env: Mapping[str, str] | None
    """The run's whole environment. Only the basics, such as PATH and proxies, come from the process."""
    context: object
    """Handed to each tool that has a `ToolContext` parameter."""
    tenant: str | None
    """Whose run it is. Only a call with the same name can repeat, resume or reuse it."""
    tools: Mapping[str, Callable[..., Any]]
    limits: Mapping[str, float]
    on_event: Callable[[Event], object] | None
    on_response: Mapping[str, Hook]
    output_models: Mapping[str, type[BaseModel]]
    repeat_tools: bool
    """Lets a tool with side effects run although an earlier run on the same input has run it."""
    store: StoreLike | None
    profile: str | None
    """Without it, SURESTEP_PROFILE in the run's environment names the profile."""
    vars: Mapping[str, object] | None


class EvalOptions(RunOptions, total=False):
    score: Mapping[str, str]
    """By field: `exact`, `text`, `set`, `within:N` or `judge:WORKFLOW`."""
    baseline: "Evaluation | str | PathLike[str] | None"
    min_valid: float | str | None
    min_accuracy: float | str | Mapping[str, float | str] | None
    min_f1: float | str | Mapping[str, float | str] | None
    sure: float | str | Mapping[str, float | str] | None
    max_rows: int | None
    sheet: str | None
    fresh: bool
    concurrency: int
    rpm: float | None


def carried_over(run: Result | str, options: RunOptions, verb: str) -> tuple[Options, MemoryRun | StoreLike]:
    """The options that a result remembers under those that are given, and where its run is kept."""
    given, earlier = given_options(options), continuation_of(run) if isinstance(run, Result) else None
    if earlier:
        given["limits"] = {**earlier.options.limits, **given.get("limits", {})}
        given["models"] = {**earlier.options.models, **given.get("models", {})}
        if given.get("model", earlier.options.model) != earlier.options.model:
            given = {"api_base": None, "api_key": None, **given}
        elif given.get("api_base", earlier.options.api_base) != earlier.options.api_base:
            given.setdefault("api_key", None)
    home = options.get("store") or (earlier.home if earlier else None)
    if home is None:
        raise UsageError(f"To {verb}, pass the very result that the run gave, or its id and `store=`.")
    chosen = replace(earlier.options if earlier else Options(), **given)
    if earlier and isinstance(run, Result):
        require_same_tenant(run.run_id, {"salt": chosen.salt, **saved_owner(earlier.options)}, chosen)
    return chosen, home


def opened_store(store: StoreLike, create: bool) -> AbstractContextManager[Store]:
    return nullcontext(store) if isinstance(store, Store) else Store(store, create=create)


@contextmanager
def host_of(store: StoreLike | None) -> Iterator[StoreHost | None]:
    with nullcontext() if store is None else opened_store(store, create=True) as opened:
        yield StoreHost(opened) if opened else None


def given_options(options: RunOptions) -> dict[str, Any]:
    for name in options:
        if name not in RunOptions.__optional_keys__:
            hint = did_you_mean(name, RunOptions.__optional_keys__)
            raise TypeError(f"unexpected keyword argument {name!r}.{hint}")
    given: dict[str, Any] = {
        name: value for name, value in options.items() if value is not None and name not in _NOT_OPTIONS
    }
    if "env" in given:
        given["env"] = own_env(given["env"])
    return given
