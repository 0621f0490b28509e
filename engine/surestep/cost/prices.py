"""Which models a step may ask, and what they charge. It needs no key and makes no call."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from surestep.adapters.targets import NoModelError, Targets
from surestep.cost.bounds import ZERO, Most
from surestep.cost.expressions import Scope, size_of_text
from surestep.errors import SurestepError
from surestep.expr import ObjectValue, Template
from surestep.model import Capabilities
from surestep.position import Source
from surestep.spec.compiled import ModelSettings, PromptStep


@dataclass(frozen=True)
class Price:
    written: Most
    """The tokens of a reply."""
    of_tokens: Callable[[int, int], float] | Most
    """Or the same for every call: nothing, or no bound."""
    capabilities: Capabilities = field(default_factory=Capabilities)

    def of(self, read: Most, written: Most) -> Most:
        if isinstance(self.of_tokens, Most):
            return self.of_tokens + (read + written if self.of_tokens.causes else ZERO)
        read, written = read * bool(self.of_tokens(1_000, 0)), written * bool(self.of_tokens(0, 1_000))
        both = read + written
        return both if both.causes else Most(self.of_tokens(int(read.amount), int(written.amount)))

    @property
    def per_token(self) -> Most:
        """Long requests may have a higher rate."""
        many = Most(10_000_000)
        return (self.of(many, ZERO) | self.of(many, many) * 0.5 | self.of(ZERO, many)) * (1 / many.amount)


class Prices:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self._found: dict[tuple[ModelSettings, bool, str | None], Price] = {}

    def of_step(self, step: PromptStep, choice: int, scope: Scope) -> list[Price]:
        """One for each model that the step's own settings, or a fallback's, may come to."""
        settings, is_first = step.models[choice], not choice
        if not settings.varies or (is_first and self._targets.model):
            return [self._look_up(step, settings, is_first, None)]
        assert settings.model
        ids = size_of_text(settings.model, scope).options
        if ids is None:
            lack = Most.unbounded(settings.model.position, "The models that this names can't be listed.")
            return [Price(lack, lack)]
        return [self._look_up(step, settings, is_first, id) for id in ids]

    def of_embedder(self, step: PromptStep) -> Price | None:
        """None if the step's shots take no request."""
        settings = step.shots.embed if step.shots and step.shots.count and step.shots.by else None
        named = settings and settings.model and settings.model.fixed_text
        if not (step.shots and settings and settings.model) or (
            named is not None and _is_local(named or "local/")
        ):
            return None
        keyless = replace(
            step,
            shots=replace(step.shots, embed=self._keyless(settings)),
            models=(self._keyless(step.models[0]),),
        )
        try:
            model = self._targets.embedder(keyless, None)
        except SurestepError as error:
            return Price(ZERO, Most.unbounded(settings.position, _unplaced(error, settings)))
        return Price(ZERO, _charge(model, settings)) if model and not model.is_free else None

    def _look_up(self, step: PromptStep, settings: ModelSettings, is_first: bool, id: str | None) -> Price:
        key = settings, is_first, id
        if key not in self._found:
            if settings.varies:
                settings = replace(settings, model=Template(Source.of_file(id, "")) if id else None)
            self._found[key] = self._price(step, self._keyless(settings), is_first)
        return self._found[key]

    def _price(self, step: PromptStep, settings: ModelSettings, is_first: bool) -> Price:
        place = settings.params.position if settings.params else step.position
        lack = Most.unbounded(
            place, f"A reply to `{step.name}` may be of any length. Add `max_tokens` to `params`."
        )
        try:
            target = self._targets.of(settings, is_first)
        except SurestepError as error:
            unnamed = isinstance(error, NoModelError)
            message = "No model is named. Give `model` here, or pass --model." if unnamed else None
            return Price(ZERO, Most.unbounded(step.position, message or _unplaced(error, settings)))
        given = [target.params.get(key) for key in ("max_tokens", "max_completion_tokens")]
        stated = [most for most in given if isinstance(most, int) and most > 0]
        written = Most(max(stated)) if stated else lack
        if _is_local(target.name):
            return Price(written, ZERO)
        return Price(written, _charge(target.model, settings), target.capabilities)

    def _keyless(self, settings: ModelSettings) -> ModelSettings:
        """Without what reads a variable that is not set, such as a key."""

        def is_set(template: Template) -> bool:
            return all(name in self._targets.env for name in template.required_env_names)

        params = settings.params
        if isinstance(params, ObjectValue):
            kept = {
                key: value for key, value in params.members.items() if all(map(is_set, value.templates()))
            }
            params = replace(params, members=kept)
        api_base = settings.api_base if settings.api_base and is_set(settings.api_base) else None
        return replace(settings, params=params, api_base=api_base)


def _is_local(id: str) -> bool:
    return id.strip().startswith("local/")


def _charge(model: object, settings: ModelSettings) -> Callable[[int, int], float] | Most:
    if hasattr(model, "price_of") and getattr(model, "capabilities", Capabilities()).priced:
        charge: Callable[[int, int], float] = model.price_of
        return charge
    return Most.unbounded(
        settings.model.position if settings.model and settings.model.position.file else settings.position,
        f"`{getattr(model, 'name', 'The model')}` has no known price. "
        "Add `input_cost_per_token` and `output_cost_per_token` to `params`: 0 if it is free.",
    )


def _unplaced(error: Exception, settings: ModelSettings) -> str:
    return str(error).split(": ", 1)[-1] if str(error).startswith(settings.position.file) else str(error)
