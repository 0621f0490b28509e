"""What a tool says of itself: its description and its schemas."""

import json
from functools import lru_cache

from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Outcome, Returned, ToolLookup
from surestep.interpreter.keys import Key, key_of
from surestep.interpreter.retry import with_retries
from surestep.interpreter.stops import Errored
from surestep.spec.compiled import CommandSource, HttpSource, Tool, WorkflowSource
from surestep.spec.schema import Schema, SchemaError
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json, dump_json


@lru_cache(maxsize=512)
def schema_from_text(text: str) -> Schema:
    return Schema.from_json(json.loads(text))


async def look_up(visit: Visit, tool: Tool) -> OfferedTool:
    """The tool as declared, with what the file leaves out taken from the function or server itself."""
    offered = visit.frame.run.offered
    if tool.id not in offered:
        own: Json = {}
        declared = tool.description and tool.input and tool.output
        if not declared and not isinstance(tool.source, HttpSource | CommandSource | WorkflowSource):
            own = await _ask_source(visit, tool)
        try:
            offered[tool.id] = OfferedTool(
                tool.name,
                tool.description or own.get("description") or "",
                tool.input or schema_from_text(dump_json(own.get("input") or {"type": "object"})),
                tool.output or (schema_from_text(dump_json(own["output"])) if own.get("output") else None),
            )
        except SchemaError as error:
            raise Errored("tool", f"The tool `{tool.name}` has a bad schema: {error.message}") from None
    return offered[tool.id]


async def _ask_source(visit: Visit, tool: Tool) -> Json:
    # A failure belongs to the visit that met it. A success serves the whole run, whichever visit came first.
    key, shared_key = visit.key("lookup", tool.name), key_of(tool.id, "lookup")

    async def ask(attempt_key: Key) -> Outcome:
        known = visit.recall(attempt_key) or visit.recall(shared_key)
        return known or await visit.perform(ToolLookup(attempt_key, tool))

    outcome = await with_retries(visit, key, visit.step.retries, ask)
    assert isinstance(outcome, Returned)
    if not visit.has(shared_key):
        visit.note(shared_key, outcome)
    return outcome.value
