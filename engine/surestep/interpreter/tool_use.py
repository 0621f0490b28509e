"""One use of a tool: a person's approval, the call with its retries, and the gate on what it returns."""

import json
from dataclasses import replace
from functools import cache, lru_cache

from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Failed, OfferedTool, Outcome, Returned, ToolLookup, ToolUse
from surestep.interpreter.events import ToolCalled
from surestep.interpreter.people import matching, wait_for_person
from surestep.interpreter.retry import with_retries
from surestep.interpreter.stops import Degraded, Errored
from surestep.spec.compiled import CommandSource, HttpSource, Tool
from surestep.spec.schema import Schema, SchemaError
from surestep.structured.gate import gate
from surestep.values import Json, dump_json


@lru_cache(maxsize=512)
def schema_from_text(text: str) -> Schema:
    return Schema.from_json(json.loads(text))


@cache
def _decision_schema() -> Schema:
    given = {
        "type": "object",
        "properties": {"result": {}},
        "required": ["result"],
        "additionalProperties": False,
    }
    return Schema.from_json({"anyOf": [{"type": "boolean"}, given]})


async def look_up(visit: Visit, tool: Tool) -> OfferedTool:
    """The tool as declared, with what the file leaves out taken from the function or server itself."""
    offered = visit.frame.run.offered
    if tool.id not in offered:
        own: Json = {}
        declared = tool.description and tool.input and tool.output
        if not declared and not isinstance(tool.source, HttpSource | CommandSource):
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
    key, shared_key = f"{visit.key}:lookup.{tool.name}", f"{tool.id}:lookup"

    async def ask(attempt_key: str) -> Outcome:
        known = visit.recall(attempt_key) or visit.recall(shared_key)
        return known or await visit.perform(ToolLookup(attempt_key, tool))

    outcome = await with_retries(visit, key, visit.step.retries, ask)
    assert isinstance(outcome, Returned)
    if not visit.recall(shared_key):
        visit.record(shared_key, outcome)
    return outcome.value


async def use_tool(visit: Visit, key: str, tool: Tool, args: Json) -> Json:
    """`args` have passed the gate. Raises `Errored` for the tool's error, and `Degraded` otherwise."""
    schema = (await look_up(visit, tool)).output
    if tool.confirm:
        await _confirm(visit, f"{key}:confirm", tool, args)

    crash: Failed | None = None

    async def call(attempt_key: str) -> Outcome:
        effect = ToolUse(attempt_key, visit.name, tool, args, visit.scope["run"], visit.step.timeout)
        nonlocal crash
        outcome = await (visit.perform(effect) if tool.idempotent else _at_most_once(visit, effect, schema))
        crash = outcome if isinstance(outcome, Failed) and outcome.exception else None
        return (
            replace(crash, message=f"The tool `{tool.name}` raised {crash.exception}.") if crash else outcome
        )

    try:
        outcome = await with_retries(visit, key, visit.step.retries if tool.idempotent else 0, call)
    except Errored as error:
        error.detail = crash.message if crash else None
        if not tool.idempotent:
            error.retry_keys = _keys_to_retry(visit, key, error)
        visit.emit(ToolCalled, tool=tool.name, args=args, error=error.message)
        raise
    assert isinstance(outcome, Returned)
    verdict = gate(outcome.value, schema)
    if not verdict.ok:
        invalid = Degraded.invalid(f"The result of `{tool.name}`", verdict.problems, dump_json(outcome.value))
        visit.emit(ToolCalled, tool=tool.name, args=args, error=invalid.message)
        raise invalid
    visit.emit(ToolCalled, tool=tool.name, args=args, result=verdict.value)
    return verdict.value


async def _confirm(visit: Visit, key: str, tool: Tool, args: Json) -> None:
    yes_or_no = schema_from_text('{"type": "boolean"}')
    question = f"Run `{tool.name}` with {dump_json(args)}?"
    try:
        approved = await wait_for_person(visit, key, "confirm", question, yes_or_no, matching(yes_or_no))
    except Degraded:
        approved = False
    if not approved:
        raise Degraded("declined", f"A person did not allow `{tool.name}` to run.")


async def _at_most_once(visit: Visit, effect: ToolUse, result_schema: Schema | None) -> Outcome:
    """Each start is journaled first. A start with no outcome was interrupted, and a person decides."""
    run = visit.frame.run
    start = 0
    while visit.recall(start_key := f"{effect.key}:start.{start}"):
        decision_key = f"{start_key}:decision"
        if (outcome := visit.recall(effect.key)) and not visit.recall(decision_key):
            return outcome
        decision = await _decide(visit, decision_key, effect, result_schema)
        if decision is not True:
            return Returned(decision["result"])
        start += 1
    if not run.ready:
        await run.get_ready()
    visit.record(start_key, Returned())
    return await visit.perform(effect)


async def _decide(visit: Visit, key: str, effect: ToolUse, result_schema: Schema | None) -> Json:
    async def accept(answer: Json) -> Json:
        decision = await matching(_decision_schema())(answer)
        if isinstance(decision, dict) and result_schema:
            await matching(result_schema)(decision["result"])
        return decision

    question = (
        f"`{effect.tool.name}` was started with {dump_json(effect.args)} and gave no usable result, but may "
        'have had its effect. Answer true to run it again, false to count it as failed, or {"result": ...} '
        "if it succeeded."
    )
    try:
        decision = await wait_for_person(visit, key, "interrupted", question, _decision_schema(), accept)
    except Degraded:
        decision = False
    if decision is False:
        raise Errored("tool", f"`{effect.tool.name}` gave no usable result, and was not run again.", [key])
    return decision


def _keys_to_retry(visit: Visit, key: str, error: Errored) -> list[str]:
    """After a time-out or an outage the start stays on record: the tool may have had its effect."""
    keys = list(error.retry_keys)
    if key in keys and error.kind not in ("timeout", "outage"):
        last = 0
        while visit.recall(f"{key}:start.{last + 1}"):
            last += 1
        keys.append(f"{key}:start.{last}")
    return keys
