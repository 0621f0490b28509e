from surestep.errors import TRANSIENT
from surestep.events import ModelFallback
from surestep.interpreter.context import Produced, Visit
from surestep.interpreter.dialogue.conversation import Conversation, ModelGaveUp
from surestep.interpreter.stops import Errored, Fatal, Trouble
from surestep.interpreter.tool_use import look_up
from surestep.model import Attachment, Message
from surestep.spec.compiled import PromptStep
from surestep.values import dump_json


async def run_prompt(visit: Visit, step: PromptStep) -> Produced:
    tools = tuple([await look_up(visit, tool) for tool in step.tools.values()]) if step.tools else ()
    history, prompt_index = opening_messages(visit, step)
    conversation = Conversation(visit, step, tools, history, prompt_index)
    last = len(step.models) - 1
    try:
        for choice in range(last):
            try:
                return await conversation.hold(choice)
            except (ModelGaveUp, Errored) as trouble:
                if isinstance(trouble, Errored) and trouble.kind not in TRANSIENT:
                    raise
                visit.emit(ModelFallback, error=trouble.message, problems=trouble.problems)
        return await conversation.hold(last)
    except Trouble as trouble:
        trouble.text = conversation.answer.text
        raise
    finally:
        if step.memory:
            visit.frame.memories[step.memory] = [message for message in history if message.role != "system"]


def opening_messages(visit: Visit, step: PromptStep) -> tuple[list[Message], int]:
    """The messages of the first request, and which of them is the prompt."""
    scope = visit.scope
    system = step.system.render(scope).strip() if step.system else ""
    prompt = step.prompt.render(scope).strip()
    remembered = visit.frame.memories.get(step.memory, []) if step.memory else []
    said = visit.message
    if said is None and step.message:
        said = step.message.render(scope)
    attachments = _attachments(visit, step) if step.attach else ()
    if step.chat:
        opening = [Message("user", said or "", attachments=attachments)] if said or attachments else []
        return [Message("system", f"{system}\n\n{prompt}".strip()), *remembered, *opening], 0
    messages = [Message("system", system), *remembered] if system else [*remembered]
    text = f"{prompt}\n\n{said}" if said else prompt
    return [*messages, Message("user", text, attachments=attachments)], len(messages)


def _attachments(visit: Visit, step: PromptStep) -> tuple[Attachment, ...]:
    attachments = []
    for entry in step.attach:
        value = entry.evaluate(visit.scope)
        for source in value if isinstance(value, list) else [value]:
            if isinstance(source, str):
                attachments.append(Attachment(source, from_data=not entry.is_constant))
            elif source is not None:
                message = f"an attachment is a path or a data URL, not {dump_json(source)[:200]}"
                raise Fatal("expression", f"{entry.position}: {message}")
    return tuple(attachments)
