"""Reading a run from the server. Only `query` needs a worker."""

from dataclasses import dataclass
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import WorkflowHandle, WorkflowHistoryEventFilterType
from temporalio.common import RawValue

from surestep.hosts.temporal.payloads import decode
from surestep.hosts.temporal.state import QUERY, Job, State
from surestep.interpreter.result import stopped
from surestep.values import Json

Execution = WorkflowHandle[Any, Any]
"""A handle with a run id: one link in a run's chain."""


@dataclass(frozen=True, slots=True)
class Ending:
    state: State
    successor: str | None = None
    """The execution that it continued as."""
    abrupt: bool = False
    """The workflow had no say in it, so it has told no last event and can answer no query."""


async def query(execution: Execution, *topic: Json) -> Json:
    data, digest = b"", ""
    while True:
        answer = await execution.query(QUERY, args=[topic, len(data), digest], result_type=RawValue)
        metadata = answer.payload.metadata
        if data and metadata["digest"].decode() != digest:
            data, digest = b"", ""
            continue
        data, digest = data + answer.payload.data, metadata["digest"].decode()
        if "more" not in metadata:
            return decode(Payload(metadata=metadata, data=data))


async def beginning(execution: Execution) -> tuple[Job, State]:
    started = await anext(execution.fetch_history_events(page_size=1))
    job, state = started.workflow_execution_started_event_attributes.input.payloads
    return Job.model_validate(decode(job)), State.from_json(decode(state))


async def closing_event(execution: Execution) -> HistoryEvent:
    """Waits for it."""
    only_the_last = WorkflowHistoryEventFilterType.CLOSE_EVENT
    return await anext(execution.fetch_history_events(wait_new_event=True, event_filter_type=only_the_last))


async def ending(execution: Execution, event: HistoryEvent) -> Ending:
    kind = event.WhichOneof("attributes") or ""
    details = getattr(event, kind)
    match kind.removeprefix("workflow_execution_").removesuffix("_event_attributes"):
        case "continued_as_new":
            return Ending(State.from_json(decode(details.input.payloads[1])), details.new_execution_run_id)
        case "completed":
            return Ending(
                State.from_json(decode(details.result.payloads[0]) or await query(execution, "state"))
            )
        case "canceled":
            error = None
        case "failed":
            error = f"The run cannot go on in Temporal. {details.failure.message}"
        case "terminated":
            error = f"The run was terminated in Temporal: {details.reason or 'no reason was given.'}"
        case _:
            error = "The run timed out in Temporal."
    _, state = await beginning(execution)
    state.result, state.closed = stopped(state.result, error), True
    return Ending(state, abrupt=True)
