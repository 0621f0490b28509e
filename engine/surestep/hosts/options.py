"""What a caller chooses about a run."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from surestep.adapters.environment import Environment, OwnEnvironment, process_env
from surestep.adapters.targets import Targets
from surestep.errors import UsageError
from surestep.events import Event
from surestep.interpreter.budget import check_limits
from surestep.interpreter.effects import Port
from surestep.interpreter.transitions import Hook
from surestep.model import Model, ModelReply
from surestep.spec.compiled import Mode, Program, PromptStep
from surestep.spec.names import steps_by_name
from surestep.spelling import did_you_mean

_RUN_ID = re.compile(r"\w[\w.:@+=-]{0,199}")


@dataclass(frozen=True, slots=True)
class Reuse:
    """The earlier runs on a new run's input. It is saved with that run."""

    runs: Sequence[str]
    """Their ids, the preferred one first."""
    until: str | None = None
    """The step from whose first visit on nothing is reused."""
    fresh: bool = False
    """Whether nothing is reused. They still tell which tools have run."""
    later: Sequence[str] = ()
    """The runs on that input that began while this one was unfinished. They only tell which tools ran."""


@dataclass(kw_only=True, slots=True)
class Options:
    model: str | Model | None = None
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)
    models: Mapping[str, str | Model] = field(default_factory=dict)
    env: OwnEnvironment | None = None
    context: object = field(default=None, repr=False)
    tenant: str | None = None
    tools: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
    on_response: Mapping[str, Hook] = field(default_factory=dict)
    output_models: Mapping[str, type[BaseModel]] = field(default_factory=dict)
    on_event: Callable[[Event], object] | None = None
    repeat_tools: bool = False

    # For the front ends.
    workflow: Program | None = None
    """As the caller has loaded it. A run that goes on must be one of its runs, and uses its folder."""
    mode: Mode | None = None
    reuse: Reuse | None = None
    on_reuse: Callable[[ModelReply], object] | None = None
    fingerprints: Mapping[int, str] | None = None
    """By `id`: digests by which another process knows the model object and the tools again."""
    stream_all_text: bool = False
    drafts: bool = True
    wants_confidence: bool = False
    """Whether to work out `confidence` for every prompt step that can have it, read or not."""
    shares_loop: bool = True
    """Whether a long computation lets other tasks in. The order of its work then depends on time."""
    intercept: Callable[[Port], Port] | None = None
    """Wraps or replaces the live port, to script, record or throttle a run."""
    salt: str = field(default_factory=lambda: os.urandom(12).hex(), compare=False)
    """Saved with the run. It sets its tools' keys apart from those of any other run with the same id."""

    @property
    def environment(self) -> Environment:
        return process_env() if self.env is None else self.env

    @property
    def targets(self) -> Targets:
        return Targets(self.environment, self.model, self.api_base, self.api_key, self.models, self.tenant)


def checked_run_id(run_id: str | None) -> str:
    if run_id is None:
        return os.urandom(8).hex()
    if not isinstance(run_id, str):
        raise UsageError(f"A run id is text, not {run_id!r}.")
    if not _RUN_ID.fullmatch(run_id):
        raise UsageError(
            "A run id is up to 200 letters, digits and `_ . : @ + = -`, and starts with a letter or digit: "
            f"not {run_id[:210]!r}."
        )
    return run_id


def check_options(program: Program, options: Options) -> None:
    check_limits(options.limits)
    model = options.model
    if model is not None and not isinstance(model, str):
        if not _is_model(model):
            raise UsageError(f"`model` must be an id or an object with a `complete` method, not {model!r}.")
        if options.api_base is not None or options.api_key is not None:
            raise UsageError("`api_base` and `api_key` go with a model id, not with a model object.")
    if options.models:
        _require_named("models", options.models, "an id, or an object with a `complete` method,", _is_model)
    if options.tenant is not None and not (isinstance(options.tenant, str) and options.tenant):
        raise UsageError(f"`tenant` takes a name or an id as text, not {options.tenant!r}.")
    if options.on_event and inspect.iscoroutinefunction(options.on_event):
        raise UsageError("`on_event` is not awaited. Pass a plain function, or use `workflow.stream`.")
    if options.tools or options.on_response or options.output_models:
        _require_named("tools", options.tools, "a function", callable)
        _require_named("on_response", options.on_response, "a function", callable)
        _require_named("output_models", options.output_models, "a Pydantic model class", _is_model_class)
    if options.on_response or options.output_models:
        steps = steps_by_name(program.flow)
        for name in (*options.on_response, *options.output_models):
            require_step(name, steps)
        for name in options.output_models:
            if isinstance(steps[name], PromptStep) and steps[name].output is None:
                raise UsageError(
                    f"`output_models` names `{name}`, which gives plain text. Give it an `output`."
                )


def require_step(name: str, steps: Collection[str]) -> None:
    if name not in steps:
        raise UsageError(f"The workflow has no step `{name}`.{did_you_mean(name, steps)}")


def _require_named(option: str, given: object, what: str, fits: Callable[[object], bool]) -> None:
    if not isinstance(given, Mapping) or not all(map(fits, given.values())):
        raise UsageError(f"`{option}` takes a dict with {what} for each name.")


def _is_model(given: object) -> bool:
    return bool(given) if isinstance(given, str) else callable(getattr(given, "complete", None))


def _is_model_class(given: object) -> bool:
    return isinstance(given, type) and issubclass(given, BaseModel)
