"""What would fail every row alike is found once, before the first."""

from contextlib import suppress

from surestep.adapters.needs import foreseen_scopes, needs_of
from surestep.adapters.targets import Target
from surestep.batch.spending import Pricing
from surestep.errors import SurestepError, UsageError
from surestep.hosts.options import Options
from surestep.hosts.session import open_port
from surestep.interpreter.effects import Failed, Preflight
from surestep.interpreter.keys import PREFLIGHT
from surestep.spec.compiled import Program, PromptStep


async def require_ready(program: Program, options: Options) -> None:
    needs_prices = "cost" in options.limits or program.limits_cost
    port = open_port(program, options)
    try:
        outcome = await port.perform(
            Preflight(PREFLIGHT, needs_prices, wants_confidence=options.wants_confidence)
        )
    finally:
        await port.aclose()
    if isinstance(outcome, Failed):
        raise UsageError(outcome.message)


def require_prices(program: Program, options: Options) -> Pricing | None:
    """Gives the dearest model's rates, unless there is a model that alone knows its own."""
    for step in needs_of(program).steps:
        for choice in range(bool(options.model), len(step.models)):
            if foreseen_scopes(step, choice) is None:
                raise UsageError(
                    f"A `cost` budget cannot be kept: the model of `{step.name}` is chosen as each row runs. "
                    "Use a `tokens` budget, or a `cost` limit for each row."
                )
    targets = _targets(program, options, fallbacks=True)
    for target in targets:
        if not target.capabilities.priced:
            raise UsageError(
                f"A `cost` budget cannot be kept: `{target.name}` has no known price. Use a `tokens` budget, "
                "or give `input_cost_per_token` and `output_cost_per_token` in `params`."
            )
    prices = [target.model.price_of for target in targets if hasattr(target.model, "price_of")]
    rates = [(price_of(1, 0), price_of(0, 1)) for price_of in prices]
    if len(rates) < len(targets):
        return None
    return lambda read, written: max((read * rate[0] + written * rate[1] for rate in rates), default=0)


async def warm_up(program: Program, options: Options) -> None:
    """Loads the models. Otherwise paced requests would pile up behind the first, and leave all at once."""
    for target in _targets(program, options, fallbacks=False):
        if hasattr(target.model, "prepare"):
            # Each row then meets the same error, where its retries and fallbacks apply.
            with suppress(SurestepError):
                await target.model.prepare()


def _targets(program: Program, options: Options, fallbacks: bool) -> list[Target]:
    return [
        options.targets.of(settings.given(scope), not choice)
        for step in program.steps.values()
        if isinstance(step, PromptStep)
        for choice, settings in enumerate(step.models if fallbacks else step.models[:1])
        for scope in ([None] if options.model and not choice else foreseen_scopes(step, choice) or ())
    ]
