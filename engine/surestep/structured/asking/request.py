"""From the step's own history to messages that every provider takes."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from surestep.model import Chunk, Message, ModelRequest
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.instructions import FINAL_TOOL, instructions_for
from surestep.structured.asking.shots import in_form
from surestep.structured.asking.terms import Plan, Prompt
from surestep.values import Json, dump_json

# Several providers refuse a conversation that does not open with a user turn.
_OPENING = Message("user", "Please begin.")
_constant_message = lru_cache(maxsize=1024)(Message)


def build_request(
    call: Prompt, plan: Plan, params: Mapping[str, Json], on_chunk: Callable[[Chunk], None] | None = None
) -> ModelRequest:
    has_results = bool(call.tools) and any(map(_is_result, call.messages))
    instructions = instructions_for(call.step, call.tools, plan, has_results)
    if has_results and plan.mode == "schema" and not plan.native_tools and _is_stuck(call, plan):
        finishing = instructions_for(call.step, (), plan)
        instructions = replace(instructions, schema=finishing.schema, after_tools=finishing.text)
    messages = list(call.messages)
    if instructions.after_prompt:
        prompt = messages[call.prompt_index]
        text = _joined(prompt.text, instructions.after_prompt)
        messages[call.prompt_index] = Message(prompt.role, text, attachments=prompt.attachments)
    own = messages.pop(0).text if messages[0].role == "system" else ""
    # What is the same in every request comes first, so that a server computes it once.
    if _has_constant_system(call.step):
        system = constant = _joined(own, instructions.text)
    else:
        system, constant = _joined(instructions.text, own), instructions.text
    if system:
        message_of = _constant_message if system == constant else Message
        messages.insert(0, message_of("system" if plan.system_role else "user", system))
    if call.step.shots:
        messages = list(in_form(messages, call.step, plan, instructions))
    if instructions.after_tools and _is_result(messages[-1]):
        messages.append(Message("user", instructions.after_tools))
    is_one_turn = [message.role for message in messages] in (["user"], ["system", "user"])
    if not is_one_turn or (system and not messages[-1].text.strip()):
        messages = _alternating(messages if instructions.tools else map(_as_text, messages))
    return ModelRequest(
        tuple(messages),
        call.step_name,
        instructions.schema,
        instructions.tools,
        plan.require_tool,
        params,
        call.step.timeout,
        on_chunk,
        _end_of_prefix(call.step, messages, constant, system),
        plan.logprobs,
    )


def _end_of_prefix(
    step: PromptStep, messages: list[Message], constant: str, system: str
) -> tuple[int, int] | None:
    """Shots that are not picked by nearness are the same for every row too."""
    if step.shots and not step.shots.by and constant == system:
        for index, message in reversed(list(enumerate(messages))):
            if message.is_shot and message.text.strip():
                return index, len(message.text)
    return (0, len(constant)) if constant else None


def _joined(first: str, second: str) -> str:
    return f"{first.rstrip()}\n\n{second}".lstrip() if first and second else first or second.lstrip()


@lru_cache(maxsize=1024)
def _has_constant_system(step: PromptStep) -> bool:
    """In a chat, the prompt is part of the system message."""
    if step.chat and step.narrowed and step.narrowed.varying:
        return False
    templates = (step.system, step.prompt if step.chat else None)
    return all(template.names <= template.constants.keys() for template in templates if template)


def _is_stuck(call: Prompt, plan: Plan) -> bool:
    """Whether a model that had the same result of the same call twice running should only be able to finish.

    It may be polling, so it has all its turns. But a small model repeats a call out of habit, which
    only a tool that is idempotent can bear.
    """
    latest = [(m.answers.name, m.answers.arguments, m.text) for m in call.messages[-3::2] if m.answers]
    if len(latest) < 2 or latest[0] != latest[1]:
        return False
    tool = call.step.tools.get(latest[0][0])
    if plan.profile.repeats_calls and not (tool and tool.idempotent):
        return True
    since_asked = takewhile(lambda message: message.role != "user", reversed(call.messages))
    return sum(bool(message.tool_calls) for message in since_asked) >= call.step.max_turns - 1


def _is_result(message: Message) -> bool:
    return message.answers is not None and message.answers.name != FINAL_TOOL


def _as_text(message: Message) -> Message:
    """Tool turns, for a request that offers no native tools."""
    if message.answers:
        lead = "" if message.answers.name == FINAL_TOOL else f'The tool "{message.answers.name}" returned: '
        return Message("user", lead + message.text)
    if not message.tool_calls:
        return message
    written = [
        call.arguments
        if call.name == FINAL_TOOL
        else dump_json({"tool": call.name, "arguments": json.loads(call.arguments)})
        for call in message.tool_calls
    ]
    return Message("assistant", "\n".join(written))


def _alternating(messages: Iterable[Message]) -> list[Message]:
    merged: list[Message] = []
    for message in messages:
        if message.role == "tool":
            merged.append(message if message.text.strip() else replace(message, text=dump_json(message.text)))
        elif not (message.text.strip() or message.tool_calls or message.attachments):
            continue
        elif merged and merged[-1].role == message.role:
            earlier = merged.pop()
            text = "\n\n".join(filter(None, (earlier.text.rstrip(), message.text)))
            merged.append(replace(message, text=text, attachments=earlier.attachments + message.attachments))
        else:
            merged.append(message)
    first = 1 if merged and merged[0].role == "system" else 0
    if first == len(merged) or merged[first].role != "user":
        merged.insert(first, _OPENING)
    if merged[-1].role == "assistant":
        merged.append(Message("user", "Please go on."))
    return merged
