"""The part of a caller's options that is saved with a run, and what must be given again to go on."""

from dataclasses import asdict, replace

from surestep.adapters.needs import needs_of, steps_ahead
from surestep.errors import UsageError
from surestep.hosts.options import Options, Reuse
from surestep.hosts.owners import saved_owner
from surestep.hosts.reruns import followed_by
from surestep.interpreter.result import Result
from surestep.spec.compiled import Program, PythonSource, SuppliedSource
from surestep.spec.names import steps_by_name
from surestep.values import Json

_FOR_MODELS = {"model": "a model object", "api_key": "an API key of its own"}
_BY_NAME = ("tools", "on_response", "output_models")


def saved_settings(options: Options) -> Json:
    """Of secrets and Python objects, only the need for them is saved.

    An address with a user name or a query may hold a secret.
    """
    withheld = options.api_base is not None and any(mark in options.api_base for mark in "@?")
    ids = {name: model for name, model in options.models.items() if isinstance(model, str)}
    unsaved = {
        "model": not isinstance(options.model, str | None),
        "api_key": options.api_key is not None,
        "env": options.env is not None,
        "context": options.context is not None,
        "models": sorted(options.models.keys() - ids.keys()),
        **{option: sorted(getattr(options, option)) for option in _BY_NAME},
    }
    return {
        "model": options.model if isinstance(options.model, str) else None,
        "api_base": None if withheld else options.api_base,
        "api_base_withheld": withheld,
        "limits": dict(options.limits),
        "unsaved": {option: held for option, held in unsaved.items() if held},
        "models": ids,
        "salt": options.salt,
        **saved_owner(options),
        **_saved_reuse(options),
    }


def _saved_reuse(options: Options) -> Json:
    return {"reuse": asdict(options.reuse), "repeat_tools": options.repeat_tools} if options.reuse else {}


def related_runs(saved: Json) -> list[str]:
    """The other runs on its input that a run knows of."""
    reuse = saved.get("reuse", {})
    return [*reuse.get("runs", ()), *reuse.get("later", ()), *saved.get("later", ())]


def restore(saved: Json, given: Options, program: Program, result: Result) -> tuple[Options, Json]:
    """The options to go on with, and the settings to save from now on."""
    options = replace(
        given,
        limits={**saved["limits"], **given.limits},
        models={**saved.get("models", {}), **given.models},
        salt=saved.get("salt", ""),
    )
    if "reuse" in saved:
        options.reuse = Reuse(**saved["reuse"])
        options.repeat_tools |= saved["repeat_tools"]
    options.reuse = followed_by(options.reuse, saved.get("later", ()))
    unsaved = dict(saved.get("unsaved", {}))
    if given.model is not None and given.model != saved["model"]:
        unsaved = {option: held for option, held in unsaved.items() if option not in _FOR_MODELS}
    elif saved["api_base_withheld"] and given.api_base is None:
        raise UsageError("The run's --api-base was not saved, as it may hold a secret. Give it again.")
    else:
        options.model, options.api_base = saved["model"], given.api_base or saved["api_base"]
    if objects := [name for name in unsaved.pop("models", ()) if name not in options.models]:
        unsaved["models"] = objects
    if unsaved:
        _require_given(unsaved, options, program, result)
    settings = saved_settings(options)
    for option, held in unsaved.items():
        now = settings["unsaved"].get(option, ())
        settings["unsaved"][option] = sorted({*held, *now}) if isinstance(held, list) else held
    return options, settings


def _require_given(unsaved: Json, given: Options, program: Program, result: Result) -> None:
    """Otherwise the rest of the run would quietly use the file's model or tool, or skip a check."""
    start = result.path[-1] if result.path and not given.on_response else None
    needs, ahead = needs_of(program, start), set(steps_ahead(program, start))
    began = f"The run `{result.run_id}` began with"
    if unsaved.get("env") and given.env is None:
        raise UsageError(f"{began} an environment of its own, which is not saved. Pass `env=` again.")
    functions = (
        tool.name in given.tools or isinstance(tool.source, PythonSource | SuppliedSource)
        for tool in needs.tools
    )
    if unsaved.get("context") and given.context is None and any(functions):
        raise UsageError(f"{began} a context, which is not saved. Pass `context=` again.")
    for name in unsaved.get("models", ()) if needs.steps else ():
        raise UsageError(f"{began} an object for `{name}` in `models=`, which is not saved. Pass it again.")
    for option, what in _FOR_MODELS.items():
        if unsaved.get(option) and needs.steps and getattr(given, option) is None:
            flag = option.replace("_", "-")
            raise UsageError(f"{began} {what}, which is not saved. Give one with `{option}=` or --{flag}.")
    steps = {name for name, step in steps_by_name(program.flow).items() if step in ahead}
    replaced = {tool.name for tool in needs.tools if not isinstance(tool.source, SuppliedSource)}
    for option, needed in zip(_BY_NAME, (replaced, steps, steps), strict=True):
        for name in unsaved.get(option, ()):
            if name in needed and name not in getattr(given, option):
                raise UsageError(f"{began} `{name}` in `{option}=`, which is not saved. Pass it again.")
