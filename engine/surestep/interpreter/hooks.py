"""The embedding program's say on a response. What it decides is journaled, and so is asked only once."""

import inspect
from collections.abc import Awaitable, Callable
from copy import deepcopy
from dataclasses import fields

from pydantic import BaseModel, ValidationError

from surestep.interpreter.context import Visit
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Returned
from surestep.interpreter.keys import Key
from surestep.interpreter.stops import Fatal
from surestep.interpreter.transitions import Abort, Finish, Go, Hook, Reject, Response, Transition
from surestep.problems import Problem
from surestep.spelling import did_you_mean
from surestep.values import Json, NotJsonError, dump_json, format_path, to_json

_TRANSITIONS: dict[str, type[Transition]] = {"go": Go, "end": Finish, "fail": Abort, "reject": Reject}


async def check_output_model(visit: Visit, key: Key, value: Json) -> list[Problem]:
    model = visit.frame.run.output_models.get(visit.name)

    async def ask() -> Json:
        assert model
        return _objections(model, value)

    objections = await _asked_once(visit, key, value, ask if model else None, consent=[])
    return [Problem(path, message) for path, message in objections]


async def _asked_once(
    visit: Visit, key: Key, output: Json, ask: Callable[[], Awaitable[Json]] | None, consent: Json
) -> Json:
    """What was said of one output does not hold for another."""
    run = visit.frame.run
    if ask is None and not visit.has(key):
        return consent
    entry = run.journal.find(key, request := digest_of(output))
    if ask is None or (entry and entry.request == request):
        recorded = visit.recall(key, request)
        assert isinstance(recorded, Returned)
        return recorded.value
    if entry is None and run.waited and visit.branch.replaying:
        # A hook that is new to a run has no say on what led to its wait, now or in any later replay.
        visit.note(key, Returned(consent), request)
        return consent
    said = await ask()
    await visit.commit(key, Returned(said), request)
    return said


def _objections(model: type[BaseModel], value: Json) -> Json:
    try:
        model.model_validate_json(dump_json(value))
    except ValidationError as error:
        return [[format_path(e["loc"]), e["msg"].removeprefix("Value error, ")] for e in error.errors()]
    except Exception as error:
        raise Fatal("hook", f"{model.__name__} raised {type(error).__name__}: {error}") from error
    return []


async def ask_hook(visit: Visit, key: Key, output: Json, text: str, degraded: bool) -> Transition | None:
    hook = visit.frame.run.on_response.get(visit.name)

    async def ask() -> Json:
        assert hook
        seen = {name: visit.scope[name] for name in ("input", "state", "steps")}
        response = deepcopy(Response(visit.name, output, text, visit.calls, degraded=degraded, **seen))
        return _encode(visit, await _call(hook, response))

    said = await _asked_once(visit, key, output, ask if hook else None, consent=None)
    if said is None:
        return None
    action, arguments = said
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
