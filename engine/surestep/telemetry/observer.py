"""Follows a run, and reports what is new in it to whatever the program has set up."""

import logging
from collections.abc import Awaitable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import TYPE_CHECKING, Any

from surestep import events
from surestep.expr import ExpressionError
from surestep.interpreter.context import BranchState, Produced, Run, Visit
from surestep.interpreter.effects import Effect, Outcome, Port, Returned
from surestep.interpreter.journal import Entry
from surestep.interpreter.keys import TRACE
from surestep.interpreter.result import Result
from surestep.interpreter.stops import Degraded, Diverted, Errored, Fatal, Suspended
from surestep.telemetry.calls import add_outcome, operation_of
from surestep.telemetry.logs import Logs, is_logged, log
from surestep.telemetry.operations import (
    OPERATION,
    RUN,
    STATUS,
    STEP,
    VISIT,
    WORKFLOW,
    Attributes,
    Incident,
    Operation,
    Sink,
)
from surestep.telemetry.providers import meter_provider, tracer_provider

if TYPE_CHECKING:
    from surestep.telemetry.spans import Spans

_DETAILS: Mapping[type[events.Event], tuple[str, ...]] = {
    events.StructuredRepairAttempt: ("attempt",),
    events.StructuredDegraded: ("kind", "edge"),
    events.ErrorHandled: ("kind", "edge"),
    events.CallRetried: ("attempt", "delay"),
    events.ModelFallback: (),
    events.ModeLowered: ("model",),
    events.WaitEnded: ("outcome",),
    events.RouteSkipped: ("route",),
}
"""The events that are reported, with those of their fields that can hold no value of the run's."""

_ABOUT_A_REPLY = (events.StructuredRepairAttempt, events.ModelFallback)


def _spans() -> "Spans | None":
    if (provider := tracer_provider()) is None:
        return None
    from surestep.telemetry.spans import Spans

    return Spans(provider)


def observer_of(workflow: str, run_id: str) -> "RunObserver | None":
    """None where nothing would be reported."""
    spans = _spans()
    is_detailed = spans is not None
    sinks: list[Sink] = []
    if provider := meter_provider():
        from surestep.telemetry.metrics import metrics_of

        sinks.append(metrics_of(provider))
        is_detailed = True
    if is_logged():
        sinks.append(Logs())
        is_detailed = is_detailed or log.isEnabledFor(logging.INFO)
    return (
        RunObserver({WORKFLOW: workflow, RUN: run_id}, spans, sinks, is_detailed) if spans or sinks else None
    )


@dataclass(slots=True)
class RunObserver:
    attributes: Attributes
    spans: "Spans | None"
    sinks: list[Sink]
    is_detailed: bool
    """Whether anything has a use for steps and calls. Logging only warnings has none."""

    def stretch(self, run: Run, work: Awaitable[Result]) -> Awaitable[Result]:
        return self._in_detail(run, work) if self.is_detailed else self._if_troubled(work)

    async def _if_troubled(self, work: Awaitable[Result]) -> Result:
        began = perf_counter()
        result = await work
        if result.status in ("failed", "degraded"):
            operation = Operation("invoke_workflow", "", dict(self.attributes), perf_counter() - began)
            _add_result(operation, result)
            Logs().ended(operation)
        return result

    async def _in_detail(self, run: Run, work: Awaitable[Result]) -> Result:
        """The journal keeps its span's id, so that the next stretch links to it from any process."""
        earlier = run.journal.find(TRACE)
        link = earlier.outcome.value if earlier and isinstance(earlier.outcome, Returned) else None
        with self.running(link) as operation:
            if self.spans and (traceparent := self.spans.traceparent()):
                now = run.journal.clock()
                run.journal.record(TRACE, Entry("trace", "", now, now, Returned(traceparent)))
            result = await work
            _add_result(operation, result)
            operation.content = lambda: {"surestep.input": run.input, "surestep.output": result.structured}
            return result

    @contextmanager
    def running(self, link: str | None) -> Iterator[Operation]:
        attributes = self.attributes | {OPERATION: "invoke_workflow"}
        operation = Operation("invoke_workflow", str(attributes[WORKFLOW]), attributes)
        with self._observing(operation, link=link):
            yield operation

    def around(self, visit: Visit, work: Awaitable[Produced]) -> Awaitable[Produced]:
        return self._visit(visit, work) if self.is_detailed else work

    def watching(self, port: Port, parent: str | None = None) -> Port:
        """A replayed or reused call never reaches the port, so it is not reported."""
        return _WatchedPort(self, port, parent) if self.is_detailed else port

    def hear(self, visit: Visit, event: type[events.Event], fields: Mapping[str, Any]) -> None:
        if event not in _DETAILS:
            return
        if event in _ABOUT_A_REPLY and visit.budget.reused_calls and not visit.budget.model_calls:
            return  # The run that paid for the reply has reported it.
        incident = Incident(
            event.model_fields["type"].default,
            self.attributes | {STEP: visit.name, VISIT: visit.id},
            {f"surestep.{name}": fields[name] for name in _DETAILS[event] if fields.get(name) is not None},
            fields.get("error"),
        )
        if self.spans:
            self.spans.happened(incident)
        for sink in self.sinks:
            sink.happened(incident)

    async def _visit(self, visit: Visit, work: Awaitable[Produced]) -> Produced:
        attributes = self.attributes | {STEP: visit.name, VISIT: visit.id}
        operation = Operation("item" if visit.is_item else "step", visit.name, attributes)
        with self._observing(operation, visit.branch):
            produced = await work
            attributes[STATUS] = "degraded" if produced.error else "completed"
            operation.content = lambda: {"surestep.output": produced.output}
            return produced

    async def perform(self, port: Port, effect: Effect, parent: str | None) -> Outcome:
        if (operation := operation_of(effect, self.attributes)) is None:
            return await port.perform(effect)
        with self._observing(operation, parent=parent):
            outcome = await port.perform(effect)
            add_outcome(operation, effect, outcome)
            return outcome

    @contextmanager
    def _observing(
        self,
        operation: Operation,
        branch: BranchState | None = None,
        parent: str | None = None,
        link: str | None = None,
    ) -> Iterator[None]:
        began = perf_counter()
        scope = self.spans and self.spans.enter(operation, bool(branch and branch.replaying), parent, link)
        try:
            yield
        except BaseException as stop:
            _add_stop(operation, stop)
            raise
        finally:
            operation.seconds = perf_counter() - began
            is_new = not (branch and branch.replaying)
            try:
                for sink in self.sinks if is_new else ():
                    sink.ended(operation)
            finally:
                if scope:
                    scope.leave(is_new)


@dataclass(slots=True)
class _WatchedPort:
    observer: RunObserver
    port: Port
    parent: str | None

    async def perform(self, effect: Effect) -> Outcome:
        return await self.observer.perform(self.port, effect, self.parent)


async def observed(workflow: str, run_id: str, work: Awaitable[Result], link: str | None = None) -> Result:
    """For a run that is carried out elsewhere."""
    if (observer := observer_of(workflow, run_id)) is None:
        return await work
    with observer.running(link) as operation:
        _add_result(operation, result := await work)
        return result


def current_traceparent() -> str | None:
    spans = _spans()
    return spans.traceparent() if spans else None


def _add_result(operation: Operation, result: Result) -> None:
    operation.attributes[STATUS] = result.status
    if step := result.stopped_at or (result.waiting and result.waiting[0].step):
        operation.attributes[STEP] = step
    if result.status == "failed":
        operation.fail(result.error_kind or "failed", result.error)


def _add_stop(operation: Operation, stop: BaseException) -> None:
    match stop:
        case Suspended():
            status = "waiting"
        case Degraded():
            status = "degraded"
        case Diverted():
            status = "degraded" if stop.error else "completed"
        case Errored() | Fatal():
            status = "failed"
            operation.fail(stop.kind, stop.message)
        case ExpressionError():
            status = "failed"
            operation.fail("expression", str(stop))
        case Exception():
            status = "failed"
            # Its text has passed no masking.
            operation.fail(type(stop).__name__, None)
        case _:
            status = "cancelled"
    operation.attributes[STATUS] = status
