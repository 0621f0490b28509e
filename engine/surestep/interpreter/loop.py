"""The one interpreter: from step to step, by transitions."""

import asyncio
import re
from datetime import UTC, datetime
from functools import lru_cache
from time import monotonic
from typing import Any

from surestep.errors import InputError
from surestep.events import (
    AnswerDelta,
    RunFinished,
    RunResumed,
    RunStarted,
    RunWaiting,
    StepFinished,
    StepStarted,
    TransitionTaken,
)
from surestep.expr import ConstantValue, ExpressionError, TextValue
from surestep.expr.quota import QuotaError, charged
from surestep.interpreter.budget import DEFAULT_LIMITS, Budget
from surestep.interpreter.choices import with_choices
from surestep.interpreter.context import BranchState, Frame, Produced, Run, Visit
from surestep.interpreter.each import run_each
from surestep.interpreter.effects import Returned
from surestep.interpreter.journal import Entry
from surestep.interpreter.keys import RUN, Key, steps_around
from surestep.interpreter.meter import Meter, PastCalls
from surestep.interpreter.policies import recover, report
from surestep.interpreter.result import Result
from surestep.interpreter.routing import on_response
from surestep.interpreter.setbacks import dropped_calls, keep_failure
from surestep.interpreter.steps import RUNNERS
from surestep.interpreter.stops import Degraded, Diverted, Fatal, Stop, Suspended, Trouble
from surestep.interpreter.timing import Span, usage_by_step
from surestep.interpreter.transitions import Abort, Decision, Finish, Go
from surestep.interpreter.verdicts import admit
from surestep.spec.compiled import CallStep, End, Flow, PromptStep, Step, WorkflowStep
from surestep.spec.sandbox import memory_bound
from surestep.structured.gate import gate
from surestep.values import Json, dump_json

_UNITS_OF_A_VISIT = 100
_UNVISITED = {"visits": 0, "degraded": False}
_ACTIONS = {Go: "go", Finish: "end", Abort: "fail"}
_OWN_TEXT = re.compile(r"\s*\{\{\s*(output|text)\s*\}\}\s*")
_FRACTION = re.compile(r"\.\d+")
"""Of a second. A deadline needs it, and a prompt does not."""


def admit_input(flow: Flow, value: object) -> Json:
    """The input as the run will see it. Raises `InputError`."""
    verdict = gate(value, flow.input)
    if not verdict.ok:
        raise InputError(verdict.problems)
    return verdict.value


async def interpret(run: Run) -> Result:
    """Runs from the start, replaying what the journal has, until the run ends or waits."""
    flow = run.program.flow
    journal = run.journal
    now = journal.clock()
    earlier = journal.find(RUN)
    began = earlier.started if earlier else now
    if earlier is None:
        journal.record(RUN, Entry("run", "", began, began, Returned()))
    branch = run.branch = BranchState(run.resumed, began)
    run.budget = Budget({**DEFAULT_LIMITS, **flow.limits, **run.limits})
    meter = Meter(run.budget.limits, PastCalls(journal))
    frame = Frame(run, flow, run.input, run.budget, meter, branch, path=run.path)
    if run.listener:
        if run.resumed and not run.retell:
            run.listener(RunResumed(run_id=run.id, at=_moment(now)))
        else:
            run.listener(RunStarted(run_id=run.id, at=_moment(began), workflow=flow.name, input=run.input))
    ending: dict[str, Any]
    try:
        if not run.resumed:
            await run.get_ready()
        with memory_bound(run.program.bundle.sandbox):
            value, is_text = await _run_flow(frame)
        ending = {"status": "degraded" if branch.degraded else "completed"}
        ending["structured"] = None if is_text else value
        ending["exit"] = None if branch.degraded else frame.exit
    except Suspended as stop:
        ending = {"status": "waiting", "waiting": stop.waits}
    except Degraded as stop:
        ending = {"status": "degraded", "stopped_at": stop.step, "rejected": stop.reply}
    except (Trouble, Fatal) as stop:
        retry_keys = stop.retry_keys
        ending = {
            "status": "failed",
            "stopped_at": stop.step,
            "rejected": stop.reply,
            "error": stop.detail or stop.message,
            "error_kind": stop.kind,
        }
    result = run.result = _result(run, **ending)
    if result.status == "failed" and not run.retell:
        keep_failure(journal, result, retry_keys)
    if run.listener:
        last = RunWaiting if result.waiting else RunFinished
        run.listener(last(run_id=run.id, at=_moment(branch.time), result=result))
    return result


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)


def interrupted(run: Run) -> Result:
    """How a run stands that was stopped from outside."""
    step = run.path[-1] if run.path else None
    result = _result(
        run, status="failed", stopped_at=step, error="The run was interrupted. Resume it to go on."
    )
    keep_failure(run.journal, result)
    return result


def _result(run: Run, **ending: Any) -> Result:
    total, retried = Budget.of(run.budget) if run.resumed else run.budget, []
    for key, spent in dropped_calls(run.journal) if run.resumed else ():
        total.spend_calls(spent)
        retried += [(name, spent) for name in steps_around(key)]
    return Result(
        run_id=run.id,
        raw_answer=run.branch.answer,
        warnings=run.branch.warnings,
        path=run.path,
        usage=total.usage(),
        steps=usage_by_step(run.branch.visits, retried),
        confidence=run.branch.confidence,
        **ending,
    )


async def try_step(run: Run, step: Step, scope: dict[str, Json], outputs: dict[str, Json]) -> None:
    """Runs one step out of its place, as if the steps in `outputs` had finished. Its stops pass through."""
    meter, branch = Meter({}, PastCalls(run.journal)), BranchState(False, run.journal.clock())
    frame = Frame(run, run.program.flow, run.input, Budget({}), meter, branch)
    frame.steps = _unvisited(frame.flow)
    for name in outputs.keys() & frame.steps.keys():
        text = outputs[name] if isinstance(outputs[name], str) else ""
        _finish(_visit(frame, frame.flow.steps[name], Go(name)), Produced(outputs[name], text))
    visit = _visit(frame, step, Go(step.name))
    visit.scope |= scope
    await _execute(visit)


async def _run_flow(frame: Frame) -> tuple[Json, bool]:
    """Gives the workflow's value, and whether that is plain text rather than a structured value."""
    seconds = frame.budget.limits.get("seconds")
    if seconds is None or frame.run.retell:
        return await _walk(frame)
    # Time spent waiting for a person, or stopped, does not count.
    journal, clock = frame.run.journal, asyncio.get_running_loop().time
    recorded = journal.find(key := Key("seconds", f"{frame.id_prefix}seconds"))
    began = clock() - (recorded.outcome.value if recorded and isinstance(recorded.outcome, Returned) else 0)
    frame.budget.deadline = began + seconds
    try:
        async with asyncio.timeout(began + seconds - clock()) as timer:
            return await _walk(frame)
    except (TimeoutError, Stop) as stop:
        if isinstance(stop, TimeoutError) and not timer.expired():
            raise
        journal.record(key, Entry("seconds", "", now := journal.clock(), now, Returned(clock() - began)))
        if isinstance(stop, Stop):
            raise
        reached = frame.budget.reached("seconds")
        reached.step = frame.name_prefix + frame.path[-1]
        raise reached from None


async def _walk(frame: Frame) -> tuple[Json, bool]:
    flow, run = frame.flow, frame.run
    frame.steps = _unvisited(flow)
    arrival = Go(flow.start)
    while True:
        if monotonic() > run.slice_ends:
            await run.share_the_loop()
        step = flow.steps[arrival.step]
        visit = _visit(frame, step, arrival)
        try:
            frame.budget.spend_step()
            frame.path.append(step.name)
            transition = _take(visit, await _decide(visit))
            if isinstance(transition, Finish):
                return _end(visit, transition.value)
            if isinstance(transition, Abort):
                raise Fatal("fail", str(transition.message))
        except (ExpressionError, QuotaError) as error:
            fault = Fatal("limit" if isinstance(error, QuotaError) else "expression", str(error))
            fault.step = visit.name
            raise fault from None
        except Stop as stop:
            stop.step = stop.step or visit.name
            raise
        arrival = transition


def _unvisited(flow: Flow) -> dict[str, Json]:
    return dict.fromkeys(flow.steps, {**_UNVISITED, "history": []} if flow.keeps_history else _UNVISITED)


def _visit(frame: Frame, step: Step, arrival: Go) -> Visit:
    visit_id = f"{frame.id_prefix}{step.name}.{frame.steps.get(step.name, _UNVISITED)['visits']}"
    scope = {"input": frame.input, "state": arrival.state, "steps": frame.steps, "run": {"id": frame.run.id}}
    name = frame.name_prefix + step.name
    is_last = frame.is_last and _ends_on_its_text(step)
    return Visit(
        frame,
        frame.branch,
        Budget({}, frame.budget),
        step,
        name,
        visit_id,
        scope,
        arrival.message,
        _execute,
        _run_flow,
        is_last,
    )


@lru_cache(maxsize=4096)
def _ends_on_its_text(step: Step) -> bool:
    """Whether every route ends the workflow, and none puts other text in the place of the step's."""
    for route in step.routes:
        if not isinstance(route.action, End):
            return False
        value = route.action.value
        if isinstance(value, ConstantValue) and isinstance(value.value, str):
            return False
        if isinstance(value, TextValue) and not _OWN_TEXT.fullmatch(value.template.source.text):
            return False
    return True


async def _decide(visit: Visit) -> Decision:
    try:
        produced = await _execute(visit)
    except Diverted as diverted:
        _finish(visit, Produced(None, diverted.text, error=diverted.error))
        return diverted.decision
    _finish(visit, produced)
    return produced.decision or on_response(visit, produced)


async def _execute(visit: Visit) -> Produced:
    step = visit.step
    visit.calls = _no_calls(step)
    if (earlier := visit.frame.run.earlier) and earlier.until == visit.name:
        visit.branch.anew = True
    span, is_finished, produced = Span(visit), False, None
    try:
        if visit.heard:
            visit.emit(StepStarted, definition=step.id, state=visit.scope["state"])
        if step.reads_run:
            now = _FRACTION.sub("", await visit.read_clock("clock"))
            visit.scope = {**visit.scope, "run": {"id": visit.frame.run.id, "now": now, "today": now[:10]}}
        work = run_each(visit, step.each, _run_one) if step.each else _run_one(visit)
        observer = visit.frame.run.observer
        produced = await (work if observer is None else observer.around(visit, work))
        is_finished = True
        return produced
    except (Diverted, Degraded):
        is_finished = True
        raise
    finally:
        seconds = span.end(is_finished, produced)
        visit.branch.visits.append((visit.name, seconds, visit.budget))
        confidence = produced.confidence if produced else 0.0 if is_finished and visit.is_scored else None
        if confidence is not None:
            visit.branch.confidence[visit.name] = confidence
        if is_finished and visit.heard:
            visit.emit(
                StepFinished, seconds=round(seconds, 6), usage=visit.budget.usage(), confidence=confidence
            )


async def _run_one(visit: Visit) -> Produced:
    step = visit.step
    try:
        if step.choices:
            visit.step = with_choices(step, visit.scope)
        produced = await RUNNERS[type(step)](visit, visit.step)
    except Trouble as trouble:
        # A policy's value stands in where there is no choice, so it is held to the schema alone.
        visit.step = step
        produced = await recover(visit, trouble)
        produced.confidence = 0.0 if visit.is_scored else None
    charged(produced.output, _UNITS_OF_A_VISIT)
    return produced


def _no_calls(step: Step) -> dict[str, list[Json]]:
    if isinstance(step, PromptStep):
        return {name: [] for name in step.tools}
    return {step.tool.name: []} if isinstance(step, CallStep) else {}


def _finish(visit: Visit, produced: Produced) -> None:
    frame, name = visit.frame, visit.step.name
    finished = {
        "output": produced.output,
        "text": produced.text,
        "calls": visit.calls,
        "degraded": produced.error is not None,
        "visits": frame.steps[name]["visits"] + 1,
    }
    if frame.flow.keeps_history:
        finished["history"] = [*frame.steps[name]["history"], produced.output]
    if visit.items is not None:
        finished["items"] = visit.items
    elif visit.step.has_confidence:
        finished["confidence"] = produced.confidence or 0.0
    # A new mapping, because an earlier one may live on in a value.
    frame.steps = {**frame.steps, name: finished}


def _take(visit: Visit, decision: Decision) -> Go | Finish | Abort:
    transition, taken = decision.transition, visit.frame.taken
    visit.frame.exit = decision.exit
    if decision.edge:
        taken[decision.edge] = taken.get(decision.edge, 0) + 1
    if visit.heard:
        to = transition.step if isinstance(transition, Go) else None
        visit.emit(
            TransitionTaken, action=_ACTIONS[type(transition)], to=to, edge=decision.edge, when=decision.when
        )
    return transition


def _end(visit: Visit, value: Json) -> tuple[Json, bool]:
    schema = visit.frame.flow.output
    verdict = admit(visit, visit.key("verdict", "end"), value, schema)
    if not verdict.ok:
        invalid = Degraded.invalid("The workflow's result", verdict.problems, dump_json(value))
        report(visit, invalid)
        raise invalid
    is_text = isinstance(value, str) and not schema and not _describes(visit, value)
    branch = visit.branch
    if is_text:
        branch.answer = value
    if branch.withheld and visit.frame.is_last and (is_text or visit.frame.steps[visit.step.name]["text"]):
        branch.withheld = False
        visit.emit(AnswerDelta, text=branch.answer)
    return verdict.value, is_text


def _describes(visit: Visit, text: str) -> bool:
    step = visit.step
    described = (
        step.output
        or (isinstance(step, CallStep) and step.tool.output)
        or (isinstance(step, WorkflowStep) and step.workflow.output)
    )
    return bool(described) and visit.frame.steps[step.name]["output"] == text
