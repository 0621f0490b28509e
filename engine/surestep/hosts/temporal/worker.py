"""A worker: it takes up any run on its task queue, whatever the workflow file."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.worker import Worker

from surestep.adapters.descriptors import PER_PROGRAM, free_descriptors
from surestep.hosts.temporal.activities import Effects
from surestep.hosts.temporal.connection import explained
from surestep.hosts.temporal.workflow import RunWorkflow

_WORKFLOW_TASKS = 16
"""They share one interpreter lock, so more at a time would only bring each nearer its time-out."""
_STICKY_SECONDS = 2
"""How long a run waits for the worker that has it in memory, before any other may replay it."""


@asynccontextmanager
async def working(client: Client, task_queue: str, concurrency: int, grace: float) -> AsyncIterator[None]:
    """On leaving, calls under way get `grace` seconds to finish."""
    with explained(client):
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
    effects = Effects()
    worker = Worker(
        client,
        task_queue=task_queue,
        workflows=[RunWorkflow],
        activities=[effects.perform],
        max_concurrent_activities=min(concurrency, max(free_descriptors() // PER_PROGRAM, 1)),
        max_concurrent_workflow_tasks=_WORKFLOW_TASKS,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=_STICKY_SECONDS),
        # A call hears that it is cancelled only in reply to a heartbeat.
        max_heartbeat_throttle_interval=timedelta(seconds=1),
        graceful_shutdown_timeout=timedelta(seconds=grace),
    )
    # The SDK takes two seconds of computing for a deadlock, and a long replay or compile can need more. Its
    # only switch, `debug_mode`, would also stall every heartbeat. The workflow has a limit of its own.
    assert worker._workflow_worker
    worker._workflow_worker._deadlock_timeout_seconds = None
    try:
        async with worker:
            yield
    finally:
        await effects.aclose()
