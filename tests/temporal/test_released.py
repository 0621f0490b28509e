"""The histories that a release's workers wrote replay on today's, and their open runs go on."""

import asyncio
from types import SimpleNamespace

import pytest
from temporalio.client import WorkflowHistory
from temporalio.common import RawValue
from temporalio.worker import Replayer

from support.released import ORDER, RELEASES, Remainder
from surestep.hosts.temporal.connection import connect
from surestep.hosts.temporal.payloads import decode
from surestep.hosts.temporal.state import State
from surestep.hosts.temporal.workflow import RunWorkflow

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def executions(release, run_id):
    lines = (release / f"{run_id}.history.jsonl").read_text().splitlines()
    return [WorkflowHistory.from_json(f"surestep:{run_id}", line) for line in lines]


@pytest.mark.parametrize("run_id", ["confirming", "failed", "finished"])
def test_every_execution_replays(release, run_id):
    async def replay():
        replayer = Replayer(workflows=[RunWorkflow], debug_mode=True)
        for history in executions(release, run_id):
            # The replayer would wait for ever on an execution that no worker has taken up.
            if any(event.HasField("workflow_task_completed_event_attributes") for event in history.events):
                await asyncio.wait_for(replayer.replay_workflow(history), 120)

    asyncio.run(replay())


def test_a_finished_runs_result_is_read(release):
    ending = executions(release, "finished")[-1].events[-1].workflow_execution_completed_event_attributes
    assert State.from_json(decode(ending.result.payloads[0])).result.structured == ORDER


@pytest.mark.parametrize("run_id", ["confirming", "failed"])
def test_an_open_run_goes_on(release, run_id, server, world, temporal):
    """A server can't be handed a history, so the last execution is started again from what it began with."""
    start = executions(release, run_id)[-1].events[0].workflow_execution_started_event_attributes

    async def restore():
        client = await connect(server.address)
        await client.start_workflow(
            start.workflow_type.name,
            args=[RawValue(payload) for payload in start.input.payloads],
            id=f"surestep:{run_id}",
            task_queue="in-process",
            memo={name: RawValue(payload) for name, payload in start.memo.fields.items()},
        )

    asyncio.run(restore())
    left = Remainder(run_id)
    world.model, world.tools = left.model, left.tools
    left.play(lambda **reply: temporal.resume(SimpleNamespace(run_id=run_id), **reply))
