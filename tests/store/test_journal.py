"""What the journal keeps beside outcomes: times, spending by step, and who answered."""

import asyncio
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import surestep
from support.provider import Provider
from support.serving import in_thread
from surestep.hosts.replay import retell
from surestep.hosts.sql.host import StoreHost
from surestep.interpreter import people
from surestep.server import create_app
from surestep.testing import ScriptedModel

TIMED = """
steps:
  rate: {each: "range(3)", concurrency: 1, workflow: inner.yaml, routes: [goto: sign]}
  sign: {ask: Sign, routes: [goto: total]}
  total: {set: 1}
"""


class Slow:
    async def complete(self, request):
        await asyncio.sleep(0.02)
        return surestep.ModelReply("Fine.", input_tokens=3, output_tokens=2, cost=0.25)


@pytest.fixture
def store(store):
    with surestep.Store(store) as opened:
        yield opened


def record_of(store, result):
    return asyncio.run(StoreHost(store).record(result.run_id))


@pytest.fixture
def timed(flow, store):
    flow("steps: {ask_model: {prompt: {text: Rate.}}}", "inner.yaml")
    workflow, events = flow(TIMED), []
    waiting = workflow.run(model=Slow(), store=store, on_event=events.append)
    time.sleep(0.03)
    return workflow.resume(waiting, answer="Yes"), events


def test_retold_events_have_the_times_that_they_had(timed, store):
    result, live = timed
    retold = []
    asyncio.run(retell(record_of(store, result), retold.append))
    live = [event for event in live if event.type not in ("run_waiting", "run_resumed")]
    assert [(e.type, e.visit, e.at) for e in retold] == [(e.type, e.visit, e.at) for e in live]
    assert sorted(event.at for event in retold) == [event.at for event in retold]
    assert (retold[-1].at - retold[0].at).total_seconds() >= 0.09


def test_each_step_has_its_time_tokens_and_cost(timed):
    result, events = timed
    spent = {name: (one.visits, one.input_tokens, one.cost) for name, one in result.steps.items()}
    assert spent == {
        "rate": (1, 9, 0.75),
        "rate.ask_model": (3, 9, 0.75),
        "sign": (1, 0, None),
        "total": (1, 0, None),
    }
    assert result.steps["rate"].seconds >= result.steps["rate.ask_model"].seconds >= 0.06
    finished = {event.step: event for event in events if event.type == "step_finished"}
    assert finished["sign"].seconds == result.steps["sign"].seconds >= 0.03
    assert (finished["rate"].usage, finished["rate.ask_model"].usage.cost) == (result.usage, 0.25)


def test_who_answered_is_kept_without_its_secrets(flow, store, monkeypatch):
    workflow = flow("""
        tools: {greet: {command: [echo, hi], env: {SHOP_TOKEN: "{{ env.SHOP_TOKEN }}"}}}
        steps:
          a: {call: greet, routes: [goto: b]}
          b: {prompt: {text: Hi}}
    """)

    def digests(token, model):
        monkeypatch.setenv("SHOP_TOKEN", token)
        entries = record_of(store, workflow.run(model=model, api_base=provider.url, store=store)).entries
        return [
            (entry.request, entry.outcome.responder)
            for entry in map(entries.get, ("a.0:tool.1", "b.0:model.1"))
        ]

    with Provider(["Hello"], repeat=True) as provider:
        first, again = digests("first-token", "openai/one"), digests("first-token", "openai/one")
        other = digests("other-token", "openai/two")
    assert first == again
    for (request, responder), (other_request, other_responder) in zip(first, other, strict=True):
        assert request == other_request and responder != other_responder


SIGNING = "steps: {collect: {each: range(20), workflow: inner.yaml}}"
SIGN = """
steps:
  draft: {prompt: {text: Draft.}, routes: [goto: sign]}
  sign: {ask: Sign, output: {type: integer}, degrade: {value: -1}, routes: [goto: thank]}
  thank: {prompt: {text: Thank.}, routes: [end: "{{ steps.sign.output }}"]}
"""


def test_an_answer_replays_only_its_own_item_and_comes_to_the_same(flow, store, monkeypatch):
    flow(SIGN, "inner.yaml")
    workflow, model, asked = flow(SIGNING), ScriptedModel(["Text."], repeat=True), []
    as_waiting = people._as_waiting
    monkeypatch.setattr(people, "_as_waiting", lambda *given: asked.append(1) or as_waiting(*given))

    def answer_all(replay_all):
        results = [workflow.run(model=model, store=store)]
        for number, wait in enumerate(reversed(results[0].waiting)):
            for reply in ({"answer": "wrong"}, {"decline": True} if number == 3 else {"answer": number}):
                if replay_all:
                    workflow.resume(results[-1])
                    monkeypatch.setattr("surestep.hosts.sql.runs._kept", {})
                results.append(workflow.resume(results[-1], wait=wait.id, **reply))
        return [dict(result, run_id=None) for result in results]

    quick = answer_all(replay_all=False)
    assert len(asked) == 3 * 20
    assert quick == answer_all(replay_all=True)
    assert quick[-1]["structured"] == [-1 if n == 3 else n for n in reversed(range(20))]


def test_the_server_answers_while_another_program_holds_the_store(flow, tmp_path):
    path = tmp_path / "runs.db"
    with in_thread(create_app(flow("steps: {one: {set: 1}}"), store=path)) as client:
        earlier = client.post("/workflows/flow/runs", json={}).headers["location"]
        with closing(sqlite3.connect(path, isolation_level=None)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            with pytest.raises(Exception, match="timed out"):
                client.post("/workflows/flow/runs", json={}, timeout=0.3)
            assert client.get("/workflows", timeout=20).status_code == 200
            assert client.get(earlier, timeout=20).json()["structured"] == 1
        assert client.post("/workflows/flow/runs", json={}).json()["structured"] == 1


def test_a_long_computation_lets_other_tasks_run(flow):
    async def turns_taken():
        run, turns = (
            asyncio.create_task(flow("steps: {a: {each: range(5000), concurrency: 1, set: 1}}").arun()),
            0,
        )
        while not run.done():
            await asyncio.sleep(0)
            turns += 1
        return turns

    assert asyncio.run(turns_taken()) > 3


def test_readers_of_a_finished_run_share_one_retelling(flow, tmp_path, monkeypatch):
    retellings = []

    async def slow_retell(*given):
        retellings.append(1)
        await asyncio.sleep(1)
        await retell(*given)

    with in_thread(create_app(flow("steps: {one: {set: 1}}"), store=tmp_path / "runs.db")) as client:
        run = client.post("/workflows/flow/runs", json={}).headers["location"]
    monkeypatch.setattr("surestep.server.tracked.retell", slow_retell)
    with (
        in_thread(create_app(flow("steps: {one: {set: 1}}"), store=tmp_path / "runs.db")) as client,
        ThreadPoolExecutor(6) as pool,
    ):
        streams = set(pool.map(lambda _: client.get(f"{run}/events").text, range(6)))
    assert len(retellings) == len(streams) == 1
    assert json.loads(streams.pop().rpartition("data: ")[2])["type"] == "run_finished"
