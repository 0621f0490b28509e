"""One use of a tool: a person's approval, the call with its retries, and the gate on what it returns."""

from dataclasses import replace

from surestep.events import ToolCalled
from surestep.interpreter.at_most_once import at_most_once, keys_to_retry, start_of
from surestep.interpreter.context import Visit
from surestep.interpreter.digests import digest_of
from surestep.interpreter.effects import Failed, Outcome, Question, Returned, ToolUse
from surestep.interpreter.keys import Key
from surestep.interpreter.people import matching, wait_for_person
from surestep.interpreter.retry import with_retries
from surestep.interpreter.stops import Degraded, Errored, Fatal, Trouble
from surestep.interpreter.subflows import run_subflow
from surestep.interpreter.tool_lookup import look_up, schema_from_text
from surestep.interpreter.verdicts import admitted
from surestep.spec.compiled import Flow, Tool, WorkflowSource
from surestep.spec.schema import Schema
from surestep.values import Json, dump_json

HOW_TO_REPEAT = "To let it run, go on with --repeat-tools (`repeat_tools=True` in Python)."


async def use_tool(visit: Visit, key: Key, tool: Tool, args: Json) -> Json:
    """`args` have passed the gate. Raises `Errored` for the tool's error, and `Degraded` otherwise."""
    schema = (await look_up(visit, tool)).output
    request = digest_of(tool.name, args)
    if tool.confirm:
        await _confirm(visit, key, tool, args, request)
    if visit.frame.run.earlier:
        # After the question too, since another run on this input may have made the call meanwhile.
        await _reuse_or_stop(visit, key, tool, args, request)
    reused = _is_reused(visit, key)

    try:
        if flow := _flow_of(visit, key, tool):
            result = await _run_workflow(visit, key, tool.name, flow, args)
        else:
            result = await _call(visit, key, tool, args, request, schema)
        result = admitted(visit, key.then("verdict"), result, schema, f"The result of `{tool.name}`")
    except Trouble as trouble:
        visit.emit(ToolCalled, tool=tool.name, args=args, error=trouble.message, reused=reused)
        raise
    visit.emit(ToolCalled, tool=tool.name, args=args, result=result, reused=reused)
    return result


async def _reuse_or_stop(visit: Visit, key: Key, tool: Tool, args: Json, request: str) -> None:
    """Journals an earlier run's outcome of a call with side effects, if there is one."""
    start_key, earlier = key.then("start", 0), visit.frame.run.earlier
    if earlier is None or tool.idempotent or visit.has(start_key) or _flow_of(visit, key, tool):
        return
    use = ToolUse(key, visit.name, tool, args, visit.scope["run"], visit.step.timeout)
    if outcome := await visit.reusable(use, request):
        visit.note(start_key, replace(start_of(visit, tool), origin=outcome.origin), request)
        visit.note(key, outcome, request)
    elif await earlier.forbids(*start_of(visit, tool).value):
        raise Fatal(
            "repeat",
            f"The tool `{tool.name}` has side effects, may have run for this input before, and has no "
            f"outcome to reuse. {HOW_TO_REPEAT}",
        )


def _is_reused(visit: Visit, key: Key) -> bool:
    recorded = visit.frame.run.journal.find(key)
    return recorded is not None and recorded.outcome.origin is not None


def _flow_of(visit: Visit, key: Key, tool: Tool) -> Flow | None:
    """None also if a function takes the workflow's place."""
    if not isinstance(tool.source, WorkflowSource):
        return None
    is_replaced = tool.name in visit.frame.run.supplied or visit.has(key.then("start", 0))
    return None if is_replaced else tool.source.flow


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
            else at_most_once(visit, effect, request, schema)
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
            error.retry_keys = keys_to_retry(visit, key, error)
        raise
    assert isinstance(outcome, Returned)
    return outcome.value


async def _confirm(visit: Visit, call_key: Key, tool: Tool, args: Json, request: str) -> None:
    """Nobody is asked about a call that will not be made, but a question that was asked stands."""
    key = call_key.then("confirm")
    if not visit.has(key):
        await _reuse_or_stop(visit, call_key, tool, args, request)
        if _is_reused(visit, call_key):
            return
    yes_or_no = schema_from_text('{"type": "boolean"}')
    text = f"Run `{tool.name}` with {dump_json(args)}?"
    question = Question(key, "confirm", text, yes_or_no, request, call=(tool, args))
    try:
        approved = await wait_for_person(visit, question, matching(yes_or_no))
    except Degraded:
        approved = False
    if not approved:
        raise Degraded("declined", f"A person did not allow `{tool.name}` to run.")
