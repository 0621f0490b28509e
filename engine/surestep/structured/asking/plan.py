"""The strongest way to ask that the model, the schema and the step's `mode` allow."""

from dataclasses import replace
from functools import lru_cache

from surestep.model import Capabilities
from surestep.spec.compiled import Mode, PromptStep
from surestep.structured.asking.instructions import envelope, instructions_for
from surestep.structured.asking.terms import OfferedTool, Plan
from surestep.structured.wire import UnsupportedSchemaError, keeps_meaning_as_tool


@lru_cache(maxsize=1024)
def choose_plan(
    step: PromptStep,
    tools: tuple[OfferedTool, ...],
    mode: Mode,
    can: Capabilities,
    refused: frozenset[str],
    wants_logprobs: bool = False,
) -> Plan:
    logprobs = wants_logprobs and can.logprobs and "logprobs" not in refused
    plan = _strongest(step, tools, mode, can, refused, logprobs)
    return replace(plan, logprobs=logprobs, system_role="system" not in refused)


def _strongest(
    step: PromptStep,
    tools: tuple[OfferedTool, ...],
    mode: Mode,
    can: Capabilities,
    refused: frozenset[str],
    logprobs: bool,
) -> Plan:
    has_native = can.tools and mode != "prompted" and "tools" not in refused
    native = has_native and bool(tools)
    weakest = Plan("prompted" if step.output else "text", can.dialect, native, profile=can.profile)
    if mode == "prompted" or not (step.output or (tools and not native)):
        return weakest

    candidates = []
    # Where it can, a chat talks in prose and delivers by a tool.
    talks_natively = step.chat and has_native
    if "schema" not in refused and (mode == "schema" or (can.dialect and not talks_natively)):
        beside_tools = native and can.schema_with_tools
        if beside_tools or not native or mode == "schema":
            candidates.append(Plan("schema", can.dialect, beside_tools, profile=can.profile))
    # Many providers give no probabilities for a tool's arguments.
    if has_native and step.output and (mode == "tool" or not logprobs):
        as_tool = Plan(
            "tool", can.dialect, True, not step.chat and "tool_choice" not in refused, profile=can.profile
        )
        candidates.insert(0 if mode == "tool" else len(candidates), as_tool)

    lowered = "The model has no native tool calling." if mode == "tool" and not has_native else None
    for plan in candidates:
        obstacle = _obstacle(step, tools, plan)
        if obstacle is None:
            return replace(plan, lowered=lowered)
        if plan.mode == mode:
            lowered = obstacle
    return replace(weakest, lowered=lowered)


def _obstacle(step: PromptStep, tools: tuple[OfferedTool, ...], plan: Plan) -> str | None:
    if plan.mode == "tool" and not keeps_meaning_as_tool(envelope(step, as_tool=True), plan.dialect):
        return "The provider cannot take this schema as a tool's parameters."
    try:
        instructions_for(step, tools, plan)
        instructions_for(step, (), plan)  # For a model that can only finish.
    except UnsupportedSchemaError as reason:
        return f"The provider cannot enforce this schema: {reason}"
    return None


def can_do_without(feature: str, plan: Plan, mode: Mode) -> bool:
    """Whether a provider's refusal leads to a weaker plan. A mode that the step names is not given up."""
    if feature in ("logprobs", "system"):
        return plan.logprobs if feature == "logprobs" else plan.system_role
    if feature == "tool_choice":
        return plan.require_tool
    if feature == "schema":
        return plan.mode == "schema" and mode != "schema"
    return plan.native_tools and (mode != "tool" or plan.mode != "tool")
