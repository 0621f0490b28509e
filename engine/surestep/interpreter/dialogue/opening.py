"""The messages of a prompt step's first request, rendered from its templates."""

from collections.abc import Iterable, Mapping, Sequence

from surestep.expr import ExpressionError, Value
from surestep.interpreter.context import Visit
from surestep.model import Attachment, Message
from surestep.spec.compiled import PromptStep
from surestep.values import Json, dump_json


def opening_messages(visit: Visit, step: PromptStep, shots: Sequence[Message]) -> tuple[list[Message], int]:
    """The messages of the first request, and which of them is the prompt."""
    scope = visit.scope
    system = step.system.render(scope).strip() if step.system else ""
    prompt = step.prompt.render(scope).strip()
    remembered = visit.frame.memories.get(step.memory, []) if step.memory else []
    said = visit.message
    if said is None and step.message:
        said = step.message.render(scope)
    attachments = _attachments(scope, step.attach) if step.attach else ()
    if step.chat:
        opening = [Message("user", said or "", attachments=attachments)] if said or attachments else []
        return [Message("system", f"{system}\n\n{prompt}".strip()), *remembered, *opening], 0
    earlier = [*shots, *remembered] if shots else remembered
    messages = [Message("system", system), *earlier] if system else earlier
    text = f"{prompt}\n\n{said}" if said else prompt
    return [*messages, Message("user", text, attachments=attachments)], len(messages)


def shot_question(step: PromptStep, scope: Mapping[str, Json]) -> Message:
    """A file that is attached for every row alike is sent once, with the real prompt."""
    prompt, said = step.prompt.render(scope).strip(), step.message and step.message.render(scope)
    attachments = _attachments(scope, [entry for entry in step.attach if not entry.is_constant])
    return Message("user", f"{prompt}\n\n{said}" if said else prompt, attachments=attachments, is_shot=True)


def _attachments(scope: Mapping[str, Json], entries: Iterable[Value]) -> tuple[Attachment, ...]:
    attachments = []
    for entry in entries:
        value = entry.evaluate(scope)
        for source in value if isinstance(value, list) else [value]:
            if isinstance(source, str):
                attachments.append(Attachment(source, from_data=not entry.is_constant))
            elif source is not None:
                message = f"an attachment is a path or a data URL, not {dump_json(source)[:200]}"
                raise ExpressionError(message, entry.position)
    return tuple(attachments)
