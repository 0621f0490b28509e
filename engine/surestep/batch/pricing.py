"""The most that one reply can cost, told with no call. A token is taken to be as short as a byte."""

from contextlib import suppress

from surestep.adapters.targets import Target
from surestep.check.worst_case import Known, Most
from surestep.errors import UsageError
from surestep.expr import ExpressionError
from surestep.hosts.options import Options
from surestep.interpreter.effects import ModelCall
from surestep.interpreter.keys import PREFLIGHT
from surestep.model import Message
from surestep.spec.compiled import Goto, Program, PromptStep
from surestep.spec.shot_rows import read_shots, reading_of
from surestep.structured.asking.plan import choose_plan
from surestep.structured.asking.request import build_request

_SHOT_TOKENS = 100
"""For the marks of its turns, and the form that the mode gives its reply."""
_REPAIR_TOKENS = 2_000
"""For telling the model what was wrong with its reply."""


class ReplyPrices:
    def __init__(self, program: Program, options: Options) -> None:
        self._options = options
        self._program = program
        self._targets: dict[tuple[PromptStep, int], tuple[Target, int] | Most] = {}
        ways = (
            way
            for step in program.steps.values()
            for way in (*step.routes, step.degrade, step.on_error)
            if way
        )
        self._given_messages = {
            way.action.step for way in ways if isinstance(way.action, Goto) and way.action.message
        }

    def __call__(self, step: PromptStep, choice: int, known: Known) -> Most:
        if (step, choice) not in self._targets:
            self._targets[step, choice] = self._look_up(step, choice)
        if isinstance(found := self._targets[step, choice], Most):
            return found
        target, instructions = found
        assert hasattr(target.model, "price_of")
        if not target.model.price_of(1_000, 1_000):
            return Most()
        written = target.params.get("max_completion_tokens") or target.params.get("max_tokens")
        if not isinstance(written, int):
            return Most.unbounded(
                f"`{step.name}` has no `max_tokens` in its `params`, so a reply may be of any length."
            )
        if (prompt := self._prompt_bytes(step, known)) is None:
            return Most.unbounded(
                f"What `{step.name}` sends depends on more than the input, so it may be of any length."
            )
        repair = (written + _REPAIR_TOKENS) * bool(step.repairs and (step.output or step.rules))
        return Most(target.model.price_of(instructions + prompt + repair, written))

    def _look_up(self, step: PromptStep, choice: int) -> tuple[Target, int] | Most:
        """The model, and the size of what the engine adds to a prompt for it."""
        if step.models[choice].varies and (choice or not self._options.model):
            return Most.unbounded(f"The model of `{step.name}` is chosen as the workflow runs.")
        try:
            target = self._options.targets.of(step.models[choice], not choice)
        except UsageError as error:
            return Most.unbounded(str(error))
        if not target.capabilities.priced or not hasattr(target.model, "price_of"):
            return Most.unbounded(
                f"`{target.name}` has no known price. "
                "Give `input_cost_per_token` and `output_cost_per_token` in `params`."
            )
        call = ModelCall(step, step.name, (Message("user", ""),), 0, (), PREFLIGHT, choice, frozenset(), None)
        plans = (
            choose_plan(step, (), mode, target.capabilities, frozenset()) for mode in (step.mode, "prompted")
        )
        return target, max(len(repr(build_request(call, plan, {})).encode()) for plan in plans)

    def _shot_bytes(self, step: PromptStep) -> int:
        if not step.shots:
            return 0
        found = read_shots(reading_of(self._program, step))
        return min(step.shots.count, len(found.rows)) * (found.longest + _SHOT_TOKENS)

    def _prompt_bytes(self, step: PromptStep, known: Known) -> int | None:
        if (
            step.tools
            or step.chat
            or step.memory
            or step.attach
            or step.choices
            or step.name in self._given_messages
        ):
            return None
        templates = [one for one in (step.system, step.prompt, step.message) if one]
        if all(one.names <= known.keys() | one.constants.keys() for one in templates):
            with suppress(ExpressionError):
                return sum(len(one.render(known).encode()) for one in templates) + self._shot_bytes(step)
            return 0  # The run fails before it sends anything.
        return None
