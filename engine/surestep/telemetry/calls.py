"""Calls of models and tools as operations."""

from collections.abc import Iterable

from surestep.interpreter.effects import (
    Effect,
    Failed,
    ModelCall,
    Outcome,
    Replied,
    Returned,
    ShotPick,
    ToolUse,
    billed_for,
)
from surestep.model import Message
from surestep.structured.asking.request import build_request
from surestep.telemetry.operations import (
    COST,
    INPUT_TOKENS,
    MODEL,
    OPERATION,
    OUTPUT_TOKENS,
    PROVIDER,
    STEP,
    TOOL,
    VISIT,
    Attributes,
    Kind,
    Operation,
)
from surestep.values import Json

_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "cohere_chat": "cohere",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
"""Where the conventions' name is not the prefix of a model's id."""


def operation_of(effect: Effect, of_run: Attributes) -> Operation | None:
    """None for an effect that is no call."""
    if not isinstance(effect, ModelCall | ToolUse | ShotPick):
        return None
    attributes = of_run | {STEP: effect.step_name, VISIT: effect.key.visit}
    if isinstance(effect, ModelCall):
        attributes |= {OPERATION: "chat", "gen_ai.output.type": "json" if effect.step.output else "text"}
        return Operation("chat", "", attributes)
    if isinstance(effect, ShotPick):
        kind: Kind = "embeddings" if effect.pays else "retrieval"
        return Operation(kind, "", attributes | {OPERATION: kind})
    attributes |= {OPERATION: "execute_tool", TOOL: effect.tool.name, "gen_ai.tool.call.id": effect.key.text}
    return Operation("execute_tool", effect.tool.name, attributes)


def add_outcome(operation: Operation, effect: Effect, outcome: Outcome) -> None:
    if isinstance(outcome, Failed):
        operation.fail(outcome.exception or outcome.kind, outcome.message)
    if isinstance(effect, ToolUse):
        result = {"gen_ai.tool.call.result": outcome.value} if isinstance(outcome, Returned) else {}
        operation.content = lambda: {"gen_ai.tool.call.arguments": effect.args, **result}
    elif isinstance(effect, ShotPick) and isinstance(outcome, Returned):
        operation.content = lambda: {"gen_ai.retrieval.query.text": effect.text}
        if effect.pays:
            _name_model(operation, outcome.value.get("model", ""))
        spent = outcome.value.get("spent", {})
        figures = {INPUT_TOKENS: spent.get("input_tokens"), COST: spent.get("cost")}
        operation.attributes |= {name: figure for name, figure in figures.items() if figure is not None}
    elif isinstance(effect, ModelCall) and isinstance(outcome, Replied | Failed):
        _name_model(operation, outcome.model)
        operation.content = lambda: _exchange(effect, outcome)
        if outcome.plan:
            operation.attributes["surestep.mode"] = outcome.plan.mode
        if isinstance(outcome, Replied):
            operation.attributes["gen_ai.response.finish_reasons"] = [_finish_reason(outcome)]
        if reply := billed_for(outcome):
            operation.attributes |= {INPUT_TOKENS: reply.input_tokens, OUTPUT_TOKENS: reply.output_tokens}
            if reply.cost is not None:
                operation.attributes[COST] = reply.cost


def _name_model(operation: Operation, model: str) -> None:
    """Only the port knows which model a step has, so this waits for its outcome."""
    prefix, _, name = model.partition("/") if "/" in model else ("custom", "", model)
    if name:
        operation.subject = name
        operation.attributes |= {PROVIDER: _PROVIDERS.get(prefix, prefix), MODEL: name}


def _finish_reason(replied: Replied) -> str:
    reply = replied.reply
    if reply.finish == "stop" and reply.tool_calls:
        return "tool_call"
    return {"refusal": "content_filter", "malformed": "error"}.get(reply.finish, reply.finish)


def _exchange(call: ModelCall, outcome: Replied | Failed) -> dict[str, Json]:
    asked = build_request(call, outcome.plan, {}).messages if outcome.plan else call.messages
    content: dict[str, Json] = {"gen_ai.input.messages": [_message(message) for message in asked]}
    if isinstance(outcome, Replied):
        said = _message(Message("assistant", outcome.reply.text, outcome.reply.tool_calls))
        content["gen_ai.output.messages"] = [said | {"finish_reason": _finish_reason(outcome)}]
    return content


def _message(message: Message) -> dict[str, Json]:
    return {"role": message.role, "parts": list(_parts(message))}


def _parts(message: Message) -> Iterable[Json]:
    if message.answers:
        yield {"type": "tool_call_response", "id": message.answers.id, "response": message.text}
    elif message.text:
        yield {"type": "text", "content": message.text}
    for call in message.tool_calls:
        yield {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
