"""A shot's reply, as a model that follows its instructions would have written it."""

import json
from collections.abc import Iterable, Iterator

from surestep.model import Message, ToolCall
from surestep.spec.compiled import PromptStep
from surestep.structured.asking.instructions import FINAL_TOOL, Instructions, is_enveloped
from surestep.structured.asking.terms import Plan
from surestep.values import Json, dump_json


def shot_reply(step: PromptStep, output: Json, answer: str | None) -> Message:
    """For the history, which is in no mode's form."""
    if step.answer:
        output = {**({"answer": answer} if answer else {}), "structured": output}
    return Message("assistant", dump_json(output) if step.output else output, is_shot=True)


def in_form(
    messages: Iterable[Message], step: PromptStep, plan: Plan, instructions: Instructions
) -> Iterator[Message]:
    for index, message in enumerate(messages):
        if not message.is_shot or message.role == "user":
            yield message
        elif plan.mode == "tool":
            # Some providers take only ids of nine letters and digits.
            call = ToolCall(f"shot{index:05}", FINAL_TOOL, dump_json(_envelope(message, step)))
            yield Message("assistant", tool_calls=(call,))
            yield Message("tool", "Received.", answers=call)
        elif instructions.finishes_by_tool:
            yield Message("assistant", dump_json({"tool": FINAL_TOOL, "arguments": _envelope(message, step)}))
        elif is_enveloped(step, plan):
            yield Message("assistant", dump_json(_envelope(message, step)))
        elif step.answer:
            said = _envelope(message, step)
            block = f"```json\n{dump_json(said['structured'])}\n```"
            yield Message("assistant", f"{said.get('answer', '')}\n\n{block}".lstrip())
        else:
            yield message


def _envelope(reply: Message, step: PromptStep) -> Json:
    if not step.output:
        return {"answer": reply.text}
    value = json.loads(reply.text)
    return value if step.answer else {"structured": value}
