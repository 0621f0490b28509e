"""`surestep serve` as a real process."""

import asyncio
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support.provider import Provider
from support.serving import Serve, events_in, up_to
from support.temporal import BINARY, WHY_SKIPPED, Server, Worker, until

TWO_CALLS = """
version: 1
name: pair
input: {type: object, properties: {n: {type: integer}}, required: [n]}
tools:
  note: {python: "tools.py:note", idempotent: true}
  hold: {python: "tools.py:hold", idempotent: true}
steps:
  first:
    call: note
    args: {n: "{{ input.n }}"}
    routes: [{goto: second}]
  second:
    call: hold
    args: {n: "{{ input.n }}"}
"""
TOOLS = """
import asyncio
from pathlib import Path

async def note(n: int) -> int:
    with open("notes", "a") as notes:
        print(n, file=notes)
    return n

async def hold(n: int) -> int:
    Path(f"held-{n}").touch()
    while not Path("go").exists():
        await asyncio.sleep(0.05)
    return n
"""


@pytest.fixture
def pair(write, flows):
    write("flows/tools.py", TOOLS)
    write("flows/pair.yaml", TWO_CALLS)


def start_pair(client, n, wait=False):
    key = {"Idempotency-Key": f"key-{n}"}
    return client.post("/workflows/pair/runs", params={"wait": wait}, json={"n": n}, headers=key)


def notes(folder):
    return sorted(map(int, (folder / "notes").read_text().split()))


def test_kill_9_loses_no_run_in_flight_queued_or_waiting(pair, tmp_path):
    with Serve(tmp_path / "first.log", "flows", "--concurrency", 2) as first:
        waiting = first.client.post("/workflows/approve/runs", json={}).headers["location"]
        runs = [start_pair(first.client, n).headers["location"] for n in range(6)]
        until(lambda: len(list(tmp_path.glob("held-*"))) == 2)
        first.kill()
    assert notes(tmp_path) == [0, 1]
    (tmp_path / "go").touch()
    with Serve(tmp_path / "second.log", "flows") as second:
        until(lambda: len(list(tmp_path.glob("held-*"))) == 6)
        client = second.client
        assert [client.get(f"{run}?wait=true").json()["structured"] for run in runs] == list(range(6))
        assert [start_pair(client, n).headers["location"] for n in range(6)] == runs
        answered = client.post(f"{waiting}/answer", json={"answer": {"approved": True}})
        assert answered.json()["status"] == "completed"
    assert notes(tmp_path) == list(range(6))


def test_a_stop_lets_runs_in_flight_finish_and_keeps_the_queued(pair, tmp_path):
    with Serve(tmp_path / "log", "flows", "--concurrency", 1) as server, ThreadPoolExecutor() as pool:
        client = server.client
        waiting = client.post("/workflows/approve/runs", json={}).headers["location"]
        flying = pool.submit(start_pair, client, 0, wait=True)
        until((tmp_path / "held-0").exists)
        start_pair(client, 1)
        with client.stream("GET", f"{waiting}/events") as stream:
            server.process.terminate()
            assert list(events_in(stream.iter_lines()))[-1]["type"] == "run_waiting"
        assert [start_pair(client, n, wait=True).status_code for n in (1, 2)] == [202, 503]
        (tmp_path / "go").touch()
        assert flying.result().json()["status"] == "completed"
        server.process.wait(30)
        assert "Traceback" not in server.output


def test_200_clients_at_once_lose_no_run(flows, tmp_path, cli):
    async def everybody(url):
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(base_url=url, limits=limits, timeout=240, trust_env=False) as client:
            return await asyncio.gather(*(one(client, n) for n in range(200)))

    async def one(client, n):
        response = await client.post("/workflows/greet/runs", params={"wait": n % 2}, json={"name": f"n{n}"})
        return (await client.get(response.headers["location"], params={"wait": True})).json()["structured"]

    with Provider(lambda request: f"Hello {request.text}") as provider:
        flags = ("--model", "openai/test", "--api-base", provider.url, "--quiet")
        with Serve(tmp_path / "log", "flows", *flags) as server:
            assert asyncio.run(everybody(server.url)) == [{"said": f"Hello n{n}"} for n in range(200)]
    assert len(provider.requests) == 200
    assert len(json.loads(cli("runs", "--json", "--limit", 0, "--status", "completed").stdout)) == 200


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "example.invalid"])
def test_another_address_is_refused_without_a_token(monkeypatch, host):
    from surestep import UsageError
    from surestep.server.listening import listen

    monkeypatch.setenv("SURESTEP_TOKEN", " ")
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("It was about to bind."))
    with pytest.raises(UsageError, match="Set SURESTEP_TOKEN"):
        listen(host, 0)


def test_a_port_in_use(cli, flows):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", flows, "--port", taken.getsockname()[1])
    assert (done.returncode, "Cannot listen on 127.0.0.1" in done.stderr) == (2, True)


def test_without_the_extra(flows):
    script = "import sys; sys.modules['fastapi'] = None; from surestep.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "serve", flows], capture_output=True, text=True)
    assert (done.returncode, "needs the `server` extra" in done.stderr) == (2, True)


@pytest.mark.skipif(BINARY is None, reason=WHY_SKIPPED)
def test_on_temporal(pair, tmp_path):
    with (
        Server(tmp_path) as temporal,
        Worker(temporal.address, "surestep", tmp_path / "worker.log").ready(),
    ):
        with Serve(tmp_path / "first.log", "flows", "--temporal", temporal.address) as first:
            waiting = first.client.post("/workflows/approve/runs", json={}).headers["location"]
            kept, dropped = (start_pair(first.client, n).headers["location"] for n in range(2))
            assert first.client.post(f"{dropped}/cancel").json()["status"] == "cancelled"
        with Serve(tmp_path / "second.log", "flows", "--temporal", temporal.address) as second:
            client = second.client
            (tmp_path / "go").touch()
            again = start_pair(client, 0, wait=True)
            assert (again.headers["location"], again.json()["structured"]) == (kept, 0)
            other = client.post("/workflows/pair/runs", json={"n": 9}, headers={"Idempotency-Key": "key-0"})
            assert other.status_code == 409
            with client.stream("GET", f"{waiting}/events") as stream:
                events = events_in(stream.iter_lines())
                up_to(events, "run_waiting")
                wrong = client.post(f"{waiting}/answer", json={"answer": {"approved": 1.5}})
                assert (wrong.status_code, wrong.json()["problems"][0]["path"]) == (422, "approved")
                client.post(f"{waiting}/answer", json={"answer": {"approved": True}})
                assert list(events)[-1]["result"]["structured"] == {"approved": True}
            failed = client.post("/workflows/greet/runs", json={"name": "Ada"})
            assert "no model is named" in failed.json()["error"]
            told = events_in(client.get(failed.headers["location"] + "/events").iter_lines())
            assert [event["type"] for event in told].count("run_started") == 1
            assert client.post(failed.headers["location"] + "/resume").json()["status"] == "failed"
            assert client.get(kept[:-8] + "0" * 8).status_code == 404
