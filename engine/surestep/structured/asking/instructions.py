"""What a model is told about the form of its reply. It depends on the step and the plan, not on the run."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

from surestep.model import ToolSpec
from surestep.spec.compiled import PromptStep
from surestep.spec.schema import Schema
from surestep.spec.schema.wording import one_of
from surestep.structured.asking.terms import OfferedTool, Plan
from surestep.structured.describe import describe, instruction
from surestep.structured.wire import UnsupportedSchemaError, has_object_root, to_wire, tool_parameters
from surestep.values import Json, dump_json

FINAL_TOOL = "final_response"
_ANSWER = {"type": "string", "description": "What you say to the person, in plain sentences"}


@dataclass(frozen=True, slots=True)
class Instructions:
    text: str
    schema: Json
    tools: tuple[ToolSpec, ...]
    after_tools: str = ""
    """Said again after the latest results."""
    after_prompt: str = ""
    """Unlike `text`, it follows the step's own words, where no prefix cache can spare it."""
    finishes_by_tool: bool = False
    """Whether the reply is to be a written call of the final tool."""


@lru_cache(maxsize=1024)
def instructions_for(
    step: PromptStep, tools: tuple[OfferedTool, ...], plan: Plan, has_results: bool = False
) -> Instructions:
    """Raises `UnsupportedSchemaError` if the plan has a schema enforced that its dialect cannot say."""
    closing = filter(None, (*_varying_choices(step), _reminder(step, tools, plan)))
    return replace(_instructions(step, tools, plan, has_results), after_prompt="\n".join(closing))


def _as_told(step: PromptStep) -> PromptStep:
    """Without the choices that differ from visit to visit."""
    return cast(PromptStep, step.narrowed.constant) if step.narrowed else step


def _varying_choices(step: PromptStep) -> Iterator[str]:
    for name, limit in step.narrowed.varying.items() if step.narrowed else ():
        meanings = " ".join(limit.get("description", "").split())
        yield f"{dump_json(name)} must be {one_of(limit['enum'])}{f': {meanings}' if meanings else '.'}"


def _reminder(step: PromptStep, tools: tuple[OfferedTool, ...], plan: Plan) -> str:
    """A small model follows what it read last, unless the server holds it to a form."""
    if step.chat or not plan.profile.needs_guidance:
        return ""
    if tools:
        return "" if plan.native_tools else 'To use a tool, reply with {"tool": ...}.'
    if plan.mode != "prompted":
        return ""
    return "Answer, then add the ```json block." if step.answer else "Reply with only the JSON."


def _instructions(
    step: PromptStep, tools: tuple[OfferedTool, ...], plan: Plan, has_results: bool
) -> Instructions:
    emulated = () if plan.native_tools else tools
    if not (emulated and plan.mode == "schema" and step.output and not step.chat):
        return _with_reply_form(step, tools, plan)
    if has_results or not plan.profile.needs_guidance:
        # Some dialects have no union of a call and a reply, so finishing stays a tool.
        with suppress(UnsupportedSchemaError):
            return _with_reply_form(step, tools, plan)
    return _first_choice(step, emulated, plan)


def _with_reply_form(step: PromptStep, tools: tuple[OfferedTool, ...], plan: Plan) -> Instructions:
    emulated = () if plan.native_tools else tools
    guide = _reply_guide(_as_told(step), plan, bool(tools))
    specs = [
        ToolSpec(tool.name, tool.description, tool_parameters(tool.input, plan.dialect))
        for tool in tools
        if plan.native_tools
    ]
    if plan.mode == "tool":
        parameters = tool_parameters(envelope(step, as_tool=True), plan.dialect)
        specs.append(ToolSpec(FINAL_TOOL, "Give the final result. This ends the task.", parameters))
    schema = None
    if plan.mode == "schema":
        final = envelope(step) if is_enveloped(step, plan) else step.output
        choices = [*map(_choice_of, emulated), final]
        schema = to_wire(
            Schema.compose({"anyOf": choices}) if emulated or not final else final, plan.dialect or "full"
        )
    if not emulated:
        return Instructions(guide, schema, tuple(specs))
    # A small model follows the form that it read last: at first a tool's, and after a result the reply's.
    reminder = guide if plan.profile.needs_guidance else ""
    return Instructions(
        f"{guide}\n\n{_tool_guide(emulated)}".lstrip(), schema, tuple(specs), after_tools=reminder
    )


def _first_choice(step: PromptStep, tools: tuple[OfferedTool, ...], plan: Plan) -> Instructions:
    """Finishing is one more tool. Offered the reply's own form at once, a small model never calls any."""
    final = OfferedTool(FINAL_TOOL, "Gives the result, when you need no other tool.", envelope(step), None)
    schema = Schema.compose({"anyOf": [_choice_of(tool) for tool in (*tools, final)]})
    told = replace(final, input=envelope(_as_told(step)))
    return Instructions(
        _tool_guide(tools, told), to_wire(schema, plan.dialect or "full"), (), finishes_by_tool=True
    )


def is_enveloped(step: PromptStep, plan: Plan) -> bool:
    """Whether the reply's text is to be `{"answer": ..., "structured": ...}` rather than the bare value."""
    if plan.mode == "schema":
        return step.answer or step.chat or not step.output or not has_object_root(step.output)
    # In a chat, a bare string or number could as well be talk.
    return (
        plan.mode == "prompted" and step.chat and step.output is not None and not has_object_root(step.output)
    )


@lru_cache(maxsize=1024)
def envelope(step: PromptStep, as_tool: bool = False) -> Schema:
    """`answer` comes first, so that it streams before the value."""
    members: dict[str, Json] = {}
    required = []
    if step.answer or step.chat or not step.output:
        members["answer"] = _ANSWER
        required += [] if as_tool else ["answer"]
    if step.output:
        members["structured"] = step.output
        required += ["structured"] if as_tool or not step.chat else []
    return Schema.compose(_closed_object(members, required))


def _closed_object(members: dict[str, Json], required: list[str]) -> Json:
    return {"type": "object", "properties": members, "required": required, "additionalProperties": False}


def _choice_of(tool: OfferedTool) -> Json:
    members = {"tool": {"type": "string", "const": tool.name}, "arguments": tool.input}
    return _closed_object(members, list(members))


def _tool_guide(tools: tuple[OfferedTool, ...], *others: OfferedTool) -> str:
    listed = [
        f'Tool "{tool.name}". {tool.description}'.rstrip() + f"\nIts arguments:\n{describe(tool.input)}"
        for tool in (*others, *tools)
    ]
    name = tools[0].name if len(tools) == 1 else "<name>"
    usage = (
        f'To use a tool, reply with only this JSON: {{"tool": "{name}", "arguments": {{...}}}}. '
        "You will then be given its result."
    )
    return "\n\n".join([*listed, usage])


def _reply_guide(step: PromptStep, plan: Plan, has_tools: bool) -> str:
    if plan.mode == "text":
        return "When you need no tool, answer in plain text." if has_tools and not plan.native_tools else ""
    if plan.mode == "tool":
        assert step.output
        lead = (
            f"{'When you have all that you need, call' if step.chat else 'Finish by calling'} {FINAL_TOOL}."
        )
        if step.answer or step.chat:
            lead += " Put what you say to the person in its `answer` argument."
        examples = "".join(f"\nFor example: {dump_json(example)}" for example in step.examples)
        return f"{lead} Its `structured` argument is this JSON:\n{describe(step.output)}{examples}"
    if is_enveloped(step, plan):
        spoken = {"answer": "..."} if step.answer or step.chat else {}
        shape = instruction(envelope(step), [{**spoken, "structured": example} for example in step.examples])
        if step.chat and step.output:
            return f"{shape}\nLeave `structured` out until you have all that you need."
    else:
        assert step.output
        shape = instruction(step.output, step.examples)
        if step.answer:
            fields = describe(step.output) + "".join(f"\nFor example: {dump_json(e)}" for e in step.examples)
            shape = (
                f"First answer the person in plain text. Then add a ```json block with this JSON:\n{fields}"
            )
        if step.chat:
            return f"Talk to the person in plain text until you have all that you need. Only then:\n{shape}"
    return f"When you need no more tools:\n{shape}" if has_tools else shape
