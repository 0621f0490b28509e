"""The embedding program's say on a response. What it decides is journaled, and so is asked only once."""

import inspect
from copy import deepcopy
from dataclasses import fields

from pydantic import BaseModel, ValidationError

from surestep.diagnostics import did_you_mean
from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Returned
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Fatal
from surestep.interpreter.transitions import Abort, Finish, Go, Hook, Reject, Response, Transition
from surestep.values import Json, NotJsonError, Problem, dump_json, format_path, to_json

_TRANSITIONS: dict[str, type[Transition]] = {"go": Go, "end": Finish, "fail": Abort, "reject": Reject}


async def check_output_model(visit: Visit, key: Key, value: Json) -> list[Problem]:
    recorded = visit.recall(key)
    if not isinstance(recorded, Returned):
        model = visit.frame.run.output_models.get(visit.name)
        if model is None or _is_past(visit, key, []):
            return []
        recorded = Returned(_objections(model, value))
        await visit.commit(key, recorded)
    return [Problem(path, message) for path, message in recorded.value]


def _is_past(visit: Visit, key: Key, consent: Json) -> bool:
    """A hook that is new to a run has no say on what led to its wait, now or in any later replay."""
    is_past = visit.frame.run.waited and visit.branch.replaying
    if is_past:
        visit.note(key, Returned(consent))
    return is_past


def _objections(model: type[BaseModel], value: Json) -> Json:
    try:
        model.model_validate_json(dump_json(value))
    except ValidationError as error:
        return [[format_path(e["loc"]), e["msg"].removeprefix("Value error, ")] for e in error.errors()]
    except Exception as error:
        raise Fatal("hook", f"{model.__name__} raised {type(error).__name__}: {error}") from error
    return []


async def ask_hook(visit: Visit, key: Key, output: Json, text: str, degraded: bool) -> Transition | None:
    recorded = visit.recall(key)
    if not isinstance(recorded, Returned):
        hook = visit.frame.run.on_response.get(visit.name)
        if hook is None or _is_past(visit, key, None):
            return None
        seen = {name: visit.scope[name] for name in ("input", "state", "steps")}
        response = deepcopy(Response(visit.name, output, text, visit.calls, degraded=degraded, **seen))
        recorded = Returned(_encode(visit, await _call(hook, response)))
        await visit.commit(key, recorded)
    if recorded.value is None:
        return None
    action, arguments = recorded.value
    return _TRANSITIONS[action](**arguments)


async def _call(hook: Hook, response: Response) -> object:
    try:
        transition = hook(response)
        return await transition if inspect.isawaitable(transition) else transition
    except Exception as error:
        raise Fatal("hook", f"The hook raised {type(error).__name__}: {error}") from error


def _encode(visit: Visit, transition: object) -> Json:
    if transition is None:
        return None
    if not isinstance(transition, Transition):
        raise Fatal("hook", f"A hook must return go, end, fail, reject or None, not {transition!r}.")
    steps = visit.frame.flow.steps
    if isinstance(transition, Go) and transition.step not in steps:
        hint = did_you_mean(str(transition.step), steps)
        raise Fatal("hook", f"The hook goes to `{transition.step}`, which is not a step.{hint}")
    action = next(name for name, kind in _TRANSITIONS.items() if isinstance(transition, kind))
    try:
        return [action, to_json({f.name: getattr(transition, f.name) for f in fields(transition)})]
    except NotJsonError as error:
        raise Fatal("hook", f"The hook's `{action}` is not JSON: {error.problem}") from error
