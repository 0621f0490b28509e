"""Where Temporal differs from a store."""

import asyncio
import os
import threading

import pytest

from support.temporal import free_port, host_on, until
from surestep.errors import RunBusyError, RunConflictError, StoreError, UsageError
from surestep.hosts.answers import Reply
from surestep.hosts.options import Options
from surestep.hosts.temporal import TemporalHost
from surestep.hosts.temporal.connection import connect
from surestep.testing import ScriptedModel

HELD = "tools: {hold: {}}\nsteps: {a: {call: hold}}"


class Hold:
    def __init__(self):
        self.begun, self.release, self.ended = threading.Event(), threading.Event(), threading.Event()
        self.calls = 0

    async def call(self):
        self.calls += 1
        self.begun.set()
        try:
            while not self.release.is_set():
                await asyncio.sleep(0.02)
            return "released"
        finally:
            self.ended.set()


@pytest.fixture
def hold(world):
    hold = Hold()
    world.tools = {"hold": hold.call}
    yield hold
    hold.release.set()


async def start_and_leave(temporal, hold):
    run_id = os.urandom(4).hex()
    work = asyncio.create_task(temporal.host.start(temporal.load(HELD), {}, Options(), run_id))
    assert await asyncio.to_thread(hold.begun.wait, 60)
    work.cancel()
    return await temporal.host.read(run_id)


def test_a_run_goes_on_without_its_caller_and_is_heard_as_it_goes(temporal, hold):
    running = temporal.do(start_and_leave(temporal, hold))
    assert running.status == "running"
    assert [e.type for e in temporal.retold(running.run_id)][-1] == "step_started"
    with pytest.raises(RunBusyError):
        temporal.resume(running, answer=1)
    # Only an event that comes before the end can release the tool.
    done = temporal.resume(running, {"on_event": lambda event: hold.release.set()})
    assert (done.status, done.raw_answer, hold.calls) == ("completed", "released", 1)


def test_cancelling_stops_a_call_under_way(temporal, hold):
    running = temporal.do(start_and_leave(temporal, hold))
    assert temporal.cancel(running).status == "cancelled"
    assert hold.ended.wait(60)


def test_a_run_terminated_in_temporal_reads_as_failed(temporal, hold):
    async def terminate():
        running = await start_and_leave(temporal, hold)
        client = await connect(temporal.host.address)
        await client.get_workflow_handle(f"surestep:{running.run_id}").terminate(reason="Tidying up.")
        return running

    ended = temporal.resume(temporal.do(terminate()))
    assert (ended.status, ended.error) == ("failed", "The run was terminated in Temporal: Tidying up.")


def test_a_deadline_passes_with_no_caller(temporal):
    waiting = temporal.start("steps: {a: {ask: Well?, timeout: 3, degrade: {value: nobody}}}")
    assert waiting.waiting[0].deadline is not None
    until(lambda: temporal.read(waiting).status == "degraded")
    assert temporal.read(waiting).raw_answer == "nobody"


@pytest.mark.parametrize(("then", "left"), [("ask: Second?", ["b.0"]), ("set: 1", [])])
def test_of_two_answers_at_once_one_is_taken(temporal, then, left):
    waiting = temporal.start("steps: {a: {ask: First?, routes: [{goto: b}]}, b: {" + then + "}}")

    async def race():
        replies = [Reply(text, wait="a.0") for text in ("x", "y")]
        answers = [temporal.host.resume(waiting.run_id, Options(), reply) for reply in replies]
        return await asyncio.gather(*answers, return_exceptions=True)

    outcomes = temporal.do(race())
    assert sum(isinstance(outcome, RunConflictError) for outcome in outcomes) == 1, outcomes
    assert [wait.id for wait in temporal.read(waiting).waiting] == left


def test_a_fault_in_the_workflow_fails_the_run_instead_of_hanging(temporal, monkeypatch):
    async def broken(run):
        raise KeyError("gone")

    monkeypatch.setattr("surestep.hosts.temporal.workflow.interpret", broken)
    failed = temporal.start("steps: {a: {set: 1}}")
    assert (failed.status, failed.error) == ("failed", "The run cannot go on in Temporal. 'gone'")
    assert temporal.events[-1].result == failed


def test_with_no_worker_there_is_a_hint(server, caller, monkeypatch, caplog):
    monkeypatch.setattr("surestep.hosts.temporal.following.HINT_SECONDS", 0.2)
    lonely = caller(host_on(server.address, "empty"))

    def hints():
        return [record.message for record in caplog.records if record.name == "surestep"]

    async def start():
        work = asyncio.create_task(lonely.host.start(lonely.load("steps: {a: {set: 1}}"), {}, Options()))
        await asyncio.to_thread(until, hints)
        work.cancel()

    lonely.do(start())
    assert hints()[0].endswith(f"surestep worker --temporal {server.address} --task-queue empty")


def test_a_server_that_is_down_gets_one_sentence(caller):
    address = f"127.0.0.1:{free_port()}"
    with pytest.raises(StoreError) as raised:
        caller(TemporalHost(address)).start("steps: {a: {set: 1}}")
    assert str(raised.value) == f"No Temporal server answers at {address}."


def test_an_unknown_namespace_is_named(server, caller, monkeypatch):
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "elsewhere")
    with pytest.raises(StoreError, match="elsewhere"):
        caller(TemporalHost(server.address)).start("steps: {a: {set: 1}}")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"model": ScriptedModel([])}, "a model object"),
        ({"tools": {"a": print}}, "`tools`"),
        ({"on_response": {"a": print}}, "`on_response`"),
        ({"intercept": lambda port: port}, "throttles"),
        ({"api_base": "http://me:hunter2@127.0.0.1:1"}, "may hold a secret"),
        ({"api_base": "http://127.0.0.1:1?key=hunter2"}, "may hold a secret"),
    ],
)
def test_what_cannot_reach_a_worker_is_refused_before_connecting(caller, options, named):
    with pytest.raises(UsageError, match=named) as raised:
        caller(TemporalHost(f"127.0.0.1:{free_port()}")).start("steps: {a: {set: 1}}", **options)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("text", ["soon", "0", "nan", "121"])
def test_a_bad_timeout_is_refused(monkeypatch, text):
    monkeypatch.setenv("SURESTEP_TEMPORAL_TIMEOUT", text)
    with pytest.raises(UsageError, match="from 3 to 120"):
        TemporalHost("127.0.0.1:1")
