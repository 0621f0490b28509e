"""Servers that share a store in Postgres serve each other's runs."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.serving import events_in, types, up_to
from support.temporal import until
from surestep import Store
from surestep.hosts.sql.host import StoreHost


@pytest.fixture
def store(postgres):
    return postgres.url()


@pytest.fixture
def talk(flow):
    return flow("name: talk\nsteps: {say: {prompt: {text: Ada}}}")


@pytest.fixture
def at_work(serve, talk, model):
    """A run that one server has in the middle of a reply, and a client for another server."""
    model.go.clear()
    run = serve(talk).post("/workflows/talk/runs?wait=false", json={}).json()["run_id"]
    until(lambda: model.asked)
    return f"/runs/{run}", serve(talk)


def test_another_server_streams_a_reply_as_it_comes(at_work, model):
    run, other = at_work
    with other.stream("GET", f"{run}/events") as response:
        events = events_in(response.iter_lines())
        early = up_to(events, "answer_delta")
        model.go.set()
        told = [*early, *events]
    assert [event["text"] for event in told if event["type"] == "answer_delta"] == ["Hello", " Ada"]
    assert types(told).count("step_started") == 1 and "answer_reset" not in types(told)
    assert (told[-1]["result"]["status"], model.asked) == ("completed", ["Ada"])


def test_another_server_cancels_a_run_in_flight(at_work, model):
    run, other = at_work
    assert other.post(f"{run}/cancel").json()["status"] == "cancelled"
    until(lambda: model.dropped)
    assert other.get(run).json()["status"] == "cancelled"


def test_answers_at_two_servers_are_both_taken(serve, flow):
    inside, go = threading.Event(), threading.Event()
    flow(
        "tools: {file: {}}\nsteps: {ask: {ask: Sure?, routes: [goto: file]}, file: {call: file}}", "one.yaml"
    )
    workflow = flow("name: sign\nsteps: {all: {each: '[1, 2]', workflow: one.yaml}}")
    one, other = (serve(workflow, tools={"file": lambda: inside.set() or go.wait(60)}) for _ in range(2))
    waiting = one.post("/workflows/sign/runs", json={}).json()
    answers = [{"answer": "yes", "wait_id": wait["id"]} for wait in waiting["waiting"]]
    path = f"/runs/{waiting['run_id']}/answer"
    one.post(f"{path}?wait=false", json=answers[0])
    inside.wait(60)
    with ThreadPoolExecutor() as threads:
        second = threads.submit(other.post, path, json=answers[1])
        threading.Timer(0.3, go.set).start()
        assert second.result().json()["status"] == "completed"


def test_a_deadline_fires_once(serve, flow, store):
    workflow = flow("""
        name: late
        tools: {remind: {idempotent: true}}
        steps:
          ask: {ask: Sure?, timeout: 1, degrade: {goto: remind}}
          remind: {call: remind}
    """)
    reminded = []
    servers = [serve(workflow, tools={"remind": lambda: reminded.append(1)}) for _ in range(3)]
    runs = [server.post("/workflows/late/runs", json={}).json()["run_id"] for server in servers * 3]
    host = StoreHost(Store(store))
    until(lambda: all(asyncio.run(host.read(run)).has_ended for run in runs))
    assert len(reminded) == len(runs)
