"""The first request that a step would send, built by the code that sends it."""

from dataclasses import replace

from surestep.adapters.port import LivePort
from surestep.errors import UsageError
from surestep.expr import ExpressionError
from surestep.hosts.options import Options, require_step
from surestep.hosts.session import open_port
from surestep.interpreter.context import Run
from surestep.interpreter.effects import Effect, ModelCall, Outcome, Preflight, Returned, ShotPick
from surestep.interpreter.journal import Journal
from surestep.interpreter.loop import admit_input, try_step
from surestep.interpreter.stops import Errored, Fatal, Trouble
from surestep.model import ModelRequest
from surestep.spec.compiled import Program, PromptStep
from surestep.spec.names import steps_by_name
from surestep.values import Json


class _AboutToSend(BaseException):
    def __init__(self, call: ModelCall) -> None:
        self.call = call


class _UpToTheCall:
    def __init__(self, live: LivePort) -> None:
        self._live = live
        self.has_picked_shots = False

    async def perform(self, effect: Effect) -> Outcome:
        if isinstance(effect, ModelCall):
            raise _AboutToSend(effect)
        self.has_picked_shots |= isinstance(effect, ShotPick)
        return Returned() if isinstance(effect, Preflight) else await self._live.perform(effect)


async def preview_request(
    program: Program,
    name: str,
    scope: dict[str, Json],
    outputs: Json,
    model: str | None,
    api_base: str | None,
) -> tuple[str, str, ModelRequest]:
    """The model's name, the mode and the request. `outputs` stands in for the steps before it."""
    step = _prompt_step(program, name, outputs)
    scope = {**scope, "input": admit_input(program.flow, scope["input"])}
    if "item" in scope:
        scope[step.item_name] = scope["item"]
        if step.carry and step.carry.is_constant:
            scope["carry"] = step.carry.evaluate({})
        step = replace(step, each=None)
    live = open_port(program, Options(model=model, api_base=api_base))
    port = _UpToTheCall(live)
    run = Run(id="preview", program=program, input=scope["input"], port=port, journal=Journal())
    try:
        await try_step(run, replace(step, concurrency=1, degrade=None, on_error=None), scope, outputs)
    except _AboutToSend as stopped:
        return live.models.preview(stopped.call)
    except Errored as error:
        raise UsageError(error.message) from None
    except (ExpressionError, Fatal, Trouble) as error:
        reason = str(error) if isinstance(error, ExpressionError) else error.message
        raise UsageError(
            f"{reason}\nGive what the step reads with --input, --state, --outputs or --item."
        ) from None
    finally:
        await live.aclose()
    if port.has_picked_shots:
        raise UsageError(
            f"`{name}` sends no request for this input, since `narrow` leaves it only one output. "
            "Give an input on which the nearest rows differ."
        )
    raise UsageError(f"The `each` of `{name}` gives no item. Give one with --item.")


def _prompt_step(program: Program, name: str, outputs: Json) -> PromptStep:
    steps = {
        n: step
        for n, step in steps_by_name(program.flow).items()
        if step.id.startswith(f"{program.flow.id}#")
    }
    if not isinstance(outputs, dict):
        raise UsageError("--outputs takes an object, with a step's name for each key.")
    for named in (name, *outputs):
        require_step(named, steps)
    step = steps[name]
    if not isinstance(step, PromptStep):
        raise UsageError(f"`{name}` is not a prompt step, so it sends no request.")
    return step
