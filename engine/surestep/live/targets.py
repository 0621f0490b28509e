"""Which model a step's settings, the caller's choice and the environment add up to."""

from collections.abc import Mapping
from dataclasses import dataclass

from surestep.errors import UsageError
from surestep.expr import ObjectValue, Template
from surestep.models import open_model
from surestep.run.model import Capabilities, Model
from surestep.spec.compiled import ModelSettings
from surestep.values import Json

_PROMPTED_ONLY = Capabilities()


class NoModelError(UsageError):
    pass


@dataclass(slots=True)
class Target:
    model: Model
    params: Mapping[str, Json]
    prepared: bool = False

    @property
    def name(self) -> str:
        return getattr(self.model, "name", None) or type(self.model).__name__

    @property
    def capabilities(self) -> Capabilities:
        return getattr(self.model, "capabilities", _PROMPTED_ONLY)


def resolve_target(
    settings: ModelSettings,
    model: str | Model | None,
    api_base: str | None,
    env: Mapping[str, str],
    api_key: str | None = None,
) -> Target:
    """The caller's choices replace the file's. Its address and keys never go to another provider."""
    if model is not None and not isinstance(model, str) and settings.params is None:
        return Target(model, {})
    scope = {"env": {name: env[name] for name in _env_names(settings) if name in env}}
    keeps_provider = model is None or (
        isinstance(model, str) and _same_provider(settings.model, model, scope)
    )
    params = _params(settings, scope, keeps_provider)
    if model is not None and not isinstance(model, str):
        return Target(model, params)
    model_id = model or (settings.model and _render(settings.model, scope)) or env.get("SURESTEP_MODEL")
    if not model_id:
        raise NoModelError(
            f"{settings.position}: no model is named. Give `model` in the workflow, pass one with --model "
            "(`model=` in Python), or set SURESTEP_MODEL."
        )
    if api_base is None and keeps_provider and settings.api_base:
        api_base = _render(settings.api_base, scope)
    if api_key:
        params["api_key"] = api_key
    return Target(open_model(model_id, api_base or None, params), params)


def require_env(template: Template, env: Mapping[str, str]) -> None:
    for name in sorted(template.required_env_names):
        if name not in env:
            raise UsageError(f"{template.position}: the environment variable {name} is not set.")


def _env_names(settings: ModelSettings) -> list[str]:
    templates = [settings.model, settings.api_base, *(settings.params.templates() if settings.params else ())]
    return [name for template in templates if template for name in template.env_names]


def _render(template: Template, scope: Json) -> str:
    require_env(template, scope["env"])
    return template.render(scope).strip()


def _same_provider(written: Template | None, model_id: str, scope: Json) -> bool:
    if written is None:
        return True
    if not written.required_env_names <= scope["env"].keys():
        return False
    return _provider(_render(written, scope)) == _provider(model_id)


def _provider(model_id: str) -> str:
    return model_id.partition("/")[0].removesuffix("_chat")


def _params(settings: ModelSettings, scope: Json, keeps_provider: bool) -> dict[str, Json]:
    params = {}
    for name, value in settings.params.members.items() if isinstance(settings.params, ObjectValue) else ():
        templates = list(value.templates())
        if keeps_provider or not (
            name in ("api_key", "extra_headers") or any(t.env_names for t in templates)
        ):
            for template in templates:
                require_env(template, scope["env"])
            params[name] = value.evaluate(scope)
    return params
