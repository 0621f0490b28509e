"""Which model a step's settings, the caller's choice and the environment add up to."""

import asyncio
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

from surestep.adapters.addresses import address_variables, origin_of
from surestep.adapters.environment import Environment, OwnEnvironment, own_env
from surestep.adapters.models import open_model
from surestep.adapters.models.embedding import Embedder
from surestep.adapters.secret_signs import is_secret_name
from surestep.errors import SurestepError, UsageError
from surestep.expr import Expression, ObjectValue, Template
from surestep.model import Capabilities, Model
from surestep.spec.compiled import ModelSettings, PromptStep
from surestep.spec.params import PORTABLE, describes_one_model, objection_to
from surestep.spec.sandbox import Sandbox, refusal
from surestep.values import Json, dump_json, shorten
from surestep.wording import listed

_PROMPTED_ONLY = Capabilities()
_KEY_BY_REFERENCE = re.compile(r"\s*(os\.environ|oidc)/")
"""LiteLLM looks these up."""


class NoModelError(UsageError):
    pass


@dataclass(slots=True)
class Target:
    model: Model
    params: Mapping[str, Json]
    api_base: str | None = None
    is_object: bool = True
    """Whether the caller passed the model itself, and not an id."""
    prepared: bool = False
    digests: dict[bytes, str] = field(default_factory=dict)
    """What `Responders` has made of it, by key."""

    @property
    def name(self) -> str:
        return getattr(self.model, "name", None) or type(self.model).__name__

    @property
    def capabilities(self) -> Capabilities:
        return getattr(self.model, "capabilities", _PROMPTED_ONLY)

    async def load_capabilities(self) -> Capabilities:
        """They may be in a library that takes seconds to import."""
        return await asyncio.to_thread(lambda: self.capabilities)

    async def require_price(self) -> None:
        if not (await self.load_capabilities()).priced:
            raise UsageError(f"A `cost` limit cannot be kept: `{self.name}` has no known price.")


@dataclass(slots=True)
class Targets:
    """What the caller has chosen. `model`, `api_base` and `api_key` are for each step's first model."""

    env: Environment
    model: str | Model | None = None
    api_base: str | None = None
    api_key: str | None = field(default=None, repr=False)
    models: Mapping[str, str | Model] = field(default_factory=dict)
    """By the name that a file gives."""
    tenant: str | None = None
    _of_steps: dict[tuple[str, int, str], Target] = field(default_factory=dict, init=False, repr=False)

    def of_step(self, step: PromptStep, choice: int, scope: Mapping[str, Json] | None) -> Target:
        """The same for all of a run's calls. `scope` has what the step's `model` reads."""
        key = step.id, choice, dump_json(scope) if scope else ""
        target = self._of_steps.get(key)
        if target is None:
            target = self._of_steps[key] = self.of(step.models[choice].given(scope), not choice)
        return target

    def of(self, settings: ModelSettings, is_first: bool) -> Target:
        """Runs share a target where its model allows that."""
        model = self.replacement(settings, is_first)
        api_base, api_key = (self.api_base, self.api_key) if is_first else (None, None)
        env = self.env
        if settings.sandbox:
            env = self._confined(settings, settings.sandbox, model is not None)
            if api_key and settings.api_base and not api_base:
                raise UsageError(
                    f"{settings.position}: `api_key=` is not sent to this workflow's own server."
                )
        if model is None or isinstance(model, str):
            shared = _shared_target(settings, model, api_base, api_key, env)
            if shared:
                return shared
        return _resolve(settings, model, api_base, env, api_key)

    def _confined(self, settings: ModelSettings, sandbox: Sandbox, is_replaced: bool) -> Environment:
        """Refuses what is closed. Only a model that the caller chose gets the process's keys."""
        from surestep.adapters.models.remote.endpoint import vendor_of

        scope = _scope(settings, self.env)
        params = _params(settings, scope, lambda _: True)
        objections = [*map(sandbox.objection_to_param, params)]
        if _KEY_BY_REFERENCE.match(str(params.get("api_key"))):
            objections.append(refusal("A key that names a variable or a file", None))
        named = "" if is_replaced or not settings.model else _render(settings.model, scope)
        is_open = is_replaced or isinstance(self.env, OwnEnvironment) or "env" in sandbox.allow
        if self.models and (named or not is_open):
            fault = f"There is no model `{shorten(named)}`." if named else "No `model` is named."
            objections.append(f"{fault} Choose from {listed(self.models, 'and')}.")
        elif not (named or is_open):
            raise NoModelError(f"{settings.position}: no model is named. Give `model` in the workflow.")
        elif named and not ("/" in named or vendor_of(named) or "providers" in sandbox.allow):
            objections.append(f"There is no model `{shorten(named)}`. Write an id as `provider/name`.")
        elif named:
            objections.append(sandbox.objection_to_model(named))
        for objection in filter(None, objections):
            raise UsageError(f"{settings.position}: {objection}")
        return self.env if is_open else own_env({})

    def embedder(self, step: PromptStep, scope: Mapping[str, Json] | None) -> Embedder | None:
        """That of the step's `shots`. `scope` has what the step's own `model` reads."""
        settings = step.shots and step.shots.embed
        if not (settings and settings.model):
            return None
        replacement = self.replacement(settings, False)
        model_id = replacement or _render(settings.model, _scope(settings, self.env))
        if not isinstance(model_id, str):
            raise UsageError(f"{settings.position}: `embed` takes an id, not an object from `models`.")
        if not model_id:
            return None
        is_the_customers = settings.sandbox is not None and replacement is None
        if settings.sandbox:
            self._confined(settings, settings.sandbox, not is_the_customers)
        if model_id.startswith("local/"):
            from surestep.adapters.models.local.embedder import LocalEmbedder

            return LocalEmbedder(model_id)
        from surestep.adapters.models.remote import RemoteModel
        from surestep.adapters.models.remote.embedder import RemoteEmbedder

        own, beside, named = step.models[0].given(scope), None, self.of(settings, False).model
        # The file's server still counts where the caller has chosen another provider's model.
        # The caller's own server and key are not for a model that a customer names.
        for is_first in () if own.varies else (False,) if is_the_customers else (False, True):
            with suppress(SurestepError):
                model = self.of(own, is_first).model
                if isinstance(model, RemoteModel) and _split(model.name)[0] == _split(model_id)[0]:
                    beside = model
        assert isinstance(named, RemoteModel)
        return RemoteEmbedder(named, beside, step.timeout, self.tenant)

    def replacement(self, settings: ModelSettings, is_first: bool) -> str | Model | None:
        if is_first and self.model is not None:
            return self.model
        if not self.models or settings.varies:
            return None
        return self.models.get(_replaced_model(settings, _scope(settings, self.env), self.env) or "")


@lru_cache(maxsize=256)
def _shared_target(
    settings: ModelSettings, model: str | None, api_base: str | None, api_key: str | None, env: Environment
) -> Target | None:
    target = _resolve(settings, model, api_base, env, api_key)
    return target if getattr(target.model, "is_shareable", False) else None


def _resolve(
    settings: ModelSettings,
    model: str | Model | None,
    api_base: str | None,
    env: Environment,
    api_key: str | None,
) -> Target:
    """The caller's choices replace the file's, whose other settings stay only where they still apply."""
    if model is not None and not isinstance(model, str) and settings.params is None:
        return Target(model, {})
    scope = _scope(settings, env)
    if model is not None and not isinstance(model, str):
        return Target(model, _params(settings, scope, lambda name: _suits_an_object(settings, name)))
    model_id = model or (settings.model and _render(settings.model, scope)) or env.get("SURESTEP_MODEL")
    if not model_id:
        raise NoModelError(
            f"{settings.position}: no model is named. Give `model` in the workflow, pass one with --model "
            "(`model=` in Python), or set SURESTEP_MODEL."
        )
    provider, name = _split(model_id)
    replaced = _replaced_model(settings, scope, env) if model else None
    old_provider, old_name = (provider, name) if replaced is None else _split(replaced)
    # An id may leave its provider out.
    same_model = old_name == name and (old_provider == provider or not (old_provider and provider))
    same_provider = same_model or (bool(provider) and old_provider == provider)
    if same_provider and not same_model and _is_another_server(settings, api_base, scope):
        same_provider = False  # Many servers share one provider's format, but not each other's keys.
    if same_provider:
        params = _params(settings, scope, lambda key: same_model or not describes_one_model(key))
    else:
        params = _params(settings, scope, PORTABLE.__contains__)
    if api_key:
        params["api_key"] = api_key
    from_env = False
    if api_base is None and same_provider and settings.api_base:
        api_base = _render(settings.api_base, scope)
        named = [origin_of(env.get(variable, "")) for variable in settings.api_base.env_names]
        from_env = origin_of(api_base) in {*named} - {None}
    carried = frozenset() if same_provider else PORTABLE
    return Target(
        open_model(model_id, api_base or None, params, from_env, carried, env),
        params,
        api_base,
        is_object=False,
    )


def addresses_of(model_id: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variables that say where its provider is."""
    return {name: env[name] for name in address_variables(_split(model_id)[0]) if name in env}


def require_env(template: Template | Expression, env: Mapping[str, str]) -> None:
    for name in sorted(template.required_env_names):
        if name not in env:
            raise UsageError(f"{template.position}: the environment variable {name} is not set.")


def _scope(settings: ModelSettings, env: Mapping[str, str]) -> Json:
    templates = [settings.model, settings.api_base, *(settings.params.templates() if settings.params else ())]
    names = (name for template in templates if template for name in template.env_names)
    return {"env": {name: env[name] for name in names if name in env}}


def _render(template: Template, scope: Json) -> str:
    require_env(template, scope["env"])
    return template.render(scope).strip()


def _replaced_model(settings: ModelSettings, scope: Json, env: Mapping[str, str]) -> str | None:
    """Empty if it can't be told. None if there is none, so that the settings are for whichever is given."""
    if settings.model and not settings.model.required_env_names <= scope["env"].keys():
        return ""
    return (settings.model and _render(settings.model, scope)) or env.get("SURESTEP_MODEL") or None


def _is_another_server(settings: ModelSettings, api_base: str | None, scope: Json) -> bool:
    if not (api_base and settings.api_base):
        return False
    is_known = settings.api_base.required_env_names <= scope["env"].keys()
    return not is_known or origin_of(_render(settings.api_base, scope)) != origin_of(api_base)


def _split(model_id: str) -> tuple[str, str]:
    provider, slash, name = model_id.partition("/")
    return (provider.removesuffix("_chat"), name) if slash else ("", model_id)


def _suits_an_object(settings: ModelSettings, name: str) -> bool:
    """Params that were written for no particular model may be the object's own."""
    if name in PORTABLE or settings.model:
        return name in PORTABLE
    assert isinstance(settings.params, ObjectValue)
    reads_env = any(template.env_names for template in settings.params.members[name].templates())
    return not (reads_env or is_secret_name(name) or name.endswith("headers") or objection_to(name))


def _params(settings: ModelSettings, scope: Json, keeps: Callable[[str], bool]) -> dict[str, Json]:
    params = {}
    for name, value in settings.params.members.items() if isinstance(settings.params, ObjectValue) else ():
        if keeps(name):
            for template in value.templates():
                require_env(template, scope["env"])
            params[name] = value.evaluate(scope)
    return params
