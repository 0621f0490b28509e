"""A call with side effects is never repeated, unless a person says so."""

from functools import cache

from surestep.interpreter.context import Visit
from surestep.interpreter.effects import Outcome, Question, Returned, ToolUse
from surestep.interpreter.journal import Journal
from surestep.interpreter.keys import Key
from surestep.interpreter.people import matching, wait_for_person
from surestep.interpreter.stops import Degraded, Errored
from surestep.interpreter.verdicts import admitted
from surestep.spec.compiled import Tool
from surestep.spec.schema import Schema
from surestep.values import Json, dump_json


def start_of(visit: Visit, tool: Tool) -> Returned:
    return Returned([tool.name, visit.frame.run.supplied.get(tool.name)])


async def at_most_once(visit: Visit, effect: ToolUse, request: str, result_schema: Schema | None) -> Outcome:
    """Each start is journaled first. A start with no outcome was interrupted, and a person decides."""
    run = visit.frame.run
    start = 0
    while visit.recall(start_key := effect.key.then("start", start), request):
        decision_key = start_key.then("decision")
        if not visit.has(decision_key) and (outcome := visit.recall(effect.key, request)):
            return outcome
        decision = await _decide(visit, decision_key, effect, request, result_schema)
        if decision is not True:
            return Returned(decision["result"])
        start += 1
    if not run.ready:
        await run.get_ready()
    if not run.retell:
        await visit.commit(start_key, start_of(visit, effect.tool), request)
    return await visit.perform(effect, request)


async def _decide(
    visit: Visit, key: Key, effect: ToolUse, request: str, result_schema: Schema | None
) -> Json:
    async def accept(answer: Json) -> Json:
        decision = await matching(_decision_schema())(answer)
        if isinstance(decision, dict) and result_schema:
            admitted(visit, key.then("verdict"), decision["result"], result_schema, "The answer")
        return decision

    text = (
        f"`{effect.tool.name}` was started with {dump_json(effect.args)} and gave no usable result, but may "
        'have had its effect. Answer true to run it again, false to count it as failed, or {"result": ...} '
        "if it succeeded."
    )
    question = Question(
        key, "interrupted", text, _decision_schema(), request, call=(effect.tool, effect.args)
    )
    try:
        decision = await wait_for_person(visit, question, accept)
    except Degraded:
        decision = False
    if decision is False:
        raise Errored("tool", f"`{effect.tool.name}` gave no usable result, and was not run again.", [key])
    return decision


def keys_to_retry(visit: Visit, key: Key, error: Errored) -> list[Key]:
    """After a time-out or an outage the start stays on record: the tool may have had its effect."""
    keys = list(error.retry_keys)
    if key in keys and error.kind not in ("timeout", "outage"):
        keys.append(last_start(visit.frame.run.journal, key))
    return keys


def last_start(journal: Journal, call: Key) -> Key:
    """The key of a call's first start, if it has had none."""
    last = 0
    while journal.find(call.then("start", last + 1)):
        last += 1
    return call.then("start", last)


@cache
def _decision_schema() -> Schema:
    given = {
        "type": "object",
        "properties": {"result": {}},
        "required": ["result"],
        "additionalProperties": False,
    }
    return Schema.from_json({"anyOf": [{"type": "boolean"}, given]})
