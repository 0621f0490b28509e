"""One use of a tool: a person's approval, the call with its retries, and the gate on what it returns."""

import json
from dataclasses import replace
from functools import cache, lru_cache

from surestep.events import ToolCalled
from surestep.interpreter.context import Visit
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Failed, Outcome, Returned, ToolLookup, ToolUse
from surestep.interpreter.keys import Key, key_of
from surestep.interpreter.people import Question, matching, wait_for_person
from surestep.interpreter.retry import with_retries
from surestep.interpreter.stops import Degraded, Errored, Fatal, Trouble
from surestep.interpreter.subflows import run_subflow
from surestep.interpreter.verdicts import admit
from surestep.spec.compiled import CommandSource, Flow, HttpSource, Tool, WorkflowSource
from surestep.spec.schema import Schema, SchemaError
from surestep.structured.asking.terms import OfferedTool
from surestep.values import Json, dump_json

HOW_TO_REPEAT = "To let it run, go on with --repeat-tools (`repeat_tools=True` in Python)."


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


async def use_tool(visit: Visit, key: Key, tool: Tool, args: Json) -> Json:
    """`args` have passed the gate. Raises `Errored` for the tool's error, and `Degraded` otherwise."""
    schema = (await look_up(visit, tool)).output
    request = digest_of(tool.name, args)
    is_flow = isinstance(tool.source, WorkflowSource) and not _is_replaced(visit, key, tool)
    is_guarded = visit.frame.run.earlier and not (tool.idempotent or is_flow)
    was_put_to_a_person = tool.confirm and visit.has(key.then("confirm"))
    if is_guarded and not was_put_to_a_person:
        await _reuse_or_stop(visit, key, tool, args, request)
    if was_put_to_a_person or (tool.confirm and not _is_reused(visit, key)):
        await _confirm(visit, key.then("confirm"), tool, args, request)
        if is_guarded:
            # Another run on this input may have made the call while this one waited.
            await _reuse_or_stop(visit, key, tool, args, request)
    reused = _is_reused(visit, key)

    try:
        if is_flow and isinstance(tool.source, WorkflowSource):
            result = await _run_workflow(visit, key, tool.name, tool.source.flow, args)
        else:
            result = await _call(visit, key, tool, args, request, schema)
    except Trouble as trouble:
        visit.emit(ToolCalled, tool=tool.name, args=args, error=trouble.message, reused=reused)
        raise
    verdict = admit(visit, key.then("verdict"), result, schema)
    if not verdict.ok:
        invalid = Degraded.invalid(f"The result of `{tool.name}`", verdict.problems, dump_json(result))
        visit.emit(ToolCalled, tool=tool.name, args=args, error=invalid.message, reused=reused)
        raise invalid
    visit.emit(ToolCalled, tool=tool.name, args=args, result=verdict.value, reused=reused)
    return verdict.value


async def _reuse_or_stop(visit: Visit, key: Key, tool: Tool, args: Json, request: str) -> None:
    """Journals an earlier run's outcome of the call, if there is one."""
    start_key, earlier = key.then("start", 0), visit.frame.run.earlier
    if earlier is None or visit.has(start_key):
        return
    use = ToolUse(key, visit.name, tool, args, visit.scope["run"], visit.step.timeout)
    if outcome := await visit.reusable(use, request):
        visit.note(start_key, replace(_started(visit, tool), origin=outcome.origin), request)
        visit.note(key, outcome, request)
    elif await earlier.forbids(*_started(visit, tool).value):
        raise Fatal(
            "repeat",
            f"The tool `{tool.name}` has side effects, may have run for this input before, and has no "
            f"outcome to reuse. {HOW_TO_REPEAT}",
        )


def _is_reused(visit: Visit, key: Key) -> bool:
    recorded = visit.frame.run.journal.find(key)
    return recorded is not None and recorded.outcome.origin is not None


def _started(visit: Visit, tool: Tool) -> Returned:
    return Returned([tool.name, visit.frame.run.supplied.get(tool.name)])


def _is_replaced(visit: Visit, key: Key, tool: Tool) -> bool:
    return tool.name in visit.frame.run.supplied or visit.has(key.then("start", 0))


async def _run_workflow(visit: Visit, key: Key, name: str, flow: Flow, args: Json) -> Json:
    """What it writes is a result, and no text for people."""
    said = visit.branch.answer, visit.branch.withheld
    try:
        return (await run_subflow(visit, flow, args, key.text, f"{visit.name}.{name}", is_last=False))[0]
    finally:
        visit.branch.answer, visit.branch.withheld = said


async def _call(visit: Visit, key: Key, tool: Tool, args: Json, request: str, schema: Schema | None) -> Json:
    crash: Failed | None = None

    async def call(attempt_key: Key) -> Outcome:
        effect = ToolUse(attempt_key, visit.name, tool, args, visit.scope["run"], visit.step.timeout)
        nonlocal crash
        outcome = await (
            visit.perform(effect, request)
            if tool.idempotent
            else _at_most_once(visit, effect, request, schema)
        )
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
        raise
    assert isinstance(outcome, Returned)
    return outcome.value


async def _confirm(visit: Visit, key: Key, tool: Tool, args: Json, request: str) -> None:
    yes_or_no = schema_from_text('{"type": "boolean"}')
    question = Question(key, "confirm", f"Run `{tool.name}` with {dump_json(args)}?", yes_or_no, request)
    try:
        approved = await wait_for_person(visit, question, matching(yes_or_no))
    except Degraded:
        approved = False
    if not approved:
        raise Degraded("declined", f"A person did not allow `{tool.name}` to run.")


async def _at_most_once(visit: Visit, effect: ToolUse, request: str, result_schema: Schema | None) -> Outcome:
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
        await visit.commit(start_key, _started(visit, effect.tool), request)
    return await visit.perform(effect, request)


async def _decide(
    visit: Visit, key: Key, effect: ToolUse, request: str, result_schema: Schema | None
) -> Json:
    async def accept(answer: Json) -> Json:
        decision = await matching(_decision_schema())(answer)
        if isinstance(decision, dict) and result_schema:
            verdict = admit(visit, key.then("verdict"), decision["result"], result_schema)
            if not verdict.ok:
                raise Degraded.invalid("The answer", verdict.problems)
        return decision

    text = (
        f"`{effect.tool.name}` was started with {dump_json(effect.args)} and gave no usable result, but may "
        'have had its effect. Answer true to run it again, false to count it as failed, or {"result": ...} '
        "if it succeeded."
    )
    try:
        decision = await wait_for_person(
            visit, Question(key, "interrupted", text, _decision_schema(), request), accept
        )
    except Degraded:
        decision = False
    if decision is False:
        raise Errored("tool", f"`{effect.tool.name}` gave no usable result, and was not run again.", [key])
    return decision


def _keys_to_retry(visit: Visit, key: Key, error: Errored) -> list[Key]:
    """After a time-out or an outage the start stays on record: the tool may have had its effect."""
    keys = list(error.retry_keys)
    if key in keys and error.kind not in ("timeout", "outage"):
        last = 0
        while visit.has(key.then("start", last + 1)):
            last += 1
        keys.append(key.then("start", last))
    return keys
