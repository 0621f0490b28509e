"""Performs a `Preflight`: raises for what a run will need and lacks, before anything is paid for."""

from collections.abc import Callable, Container, Sequence

from surestep.adapters.needs import foreseen_scopes, needs_of
from surestep.adapters.targets import Target, Targets, require_env
from surestep.errors import UsageError
from surestep.interpreter.effects import Preflight
from surestep.model import Model
from surestep.spec.compiled import Program, PromptStep, Tool, WorkflowSource
from surestep.spec.sources import sources_in


async def check_needs(
    check: Preflight,
    program: Program,
    chosen: Targets,
    supplied: Container[str],
    check_tool: Callable[[Tool], None],
) -> None:
    needs = needs_of(program, check.start)
    for step in needs.steps:
        await _check_models(step, chosen, check.needs_prices)
    if check.wants_confidence and not check.start:
        await _require_some_confidence(needs.steps, chosen)
    for tool in needs.tools:
        if tool.name not in supplied:
            if isinstance(tool.source, WorkflowSource):
                continue
            for template in sorted(sources_in(tool.source), key=lambda one: one.position):
                require_env(template, chosen.env)
        check_tool(tool)


async def _check_models(step: PromptStep, chosen: Targets, needs_prices: bool) -> None:
    for choice in range(len(step.models)):
        for scope in foreseen_scopes(step, choice) or ():
            target = chosen.of_step(step, choice, scope)
            if needs_prices:
                await target.require_price()
    if step.shots and step.shots.count:
        embedder = chosen.embedder(step, None)
        if needs_prices and isinstance(embedder, Model):
            await Target(embedder, {}).require_price()
    if step.reads_confidence and not step.votes and (name := await _unscored_model(step, chosen)):
        need = f"{step.position}: the workflow reads the `confidence` of `{step.name}`"
        raise UsageError(f"{need}, {_no_confidence(name)}")


async def _require_some_confidence(steps: Sequence[PromptStep], chosen: Targets) -> None:
    if not any(step.votes for step in steps):
        names = [await _unscored_model(step, chosen) for step in steps]
        if names and all(names):
            raise UsageError(f"The `confidence` of `{steps[0].name}` is needed, {_no_confidence(names[0])}")


async def _unscored_model(step: PromptStep, chosen: Targets) -> str:
    """The name of its model, if that gives no token probabilities. A fallback need not."""
    for scope in foreseen_scopes(step, 0) or ():
        target = chosen.of_step(step, 0, scope)
        if not (await target.load_capabilities()).logprobs:
            return target.name
    return ""


def _no_confidence(model: str) -> str:
    return (
        f"but `{model}` gives no token probabilities. Add `votes: 5` to the step, or use a model that gives "
        "them, as those of Ollama and of most OpenAI-compatible servers do."
    )
