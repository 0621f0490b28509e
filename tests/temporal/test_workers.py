"""Real worker processes, real signals, and a loopback provider."""

import asyncio
import itertools
import json
import os
import signal
from collections import Counter
from contextlib import ExitStack

import pytest

from support.provider import Provider, Reply
from support.temporal import BINARY, WHY_SKIPPED, Server, Worker, free_port, histories, until
from surestep.hosts.options import Options
from surestep.hosts.temporal import TemporalHost
from surestep.hosts.temporal.payloads import decode

RUNS = int(os.environ.get("TEMPORAL_TEST_RUNS", 12))
"""Set it to 200 for the full trial."""
SECRET = "sk-only-on-the-worker"

CHAIN = """
input: {type: string}
steps:
  first: {prompt: {text: "{{ input }} first.0"}, routes: [{goto: second}]}
  second: {prompt: {text: "{{ input }} second.0"}, routes: [{goto: third}]}
  third: {prompt: {text: "{{ input }} third.0"}}
"""
CHARGE = """
tools:
  charge: {command: [sh, -c, "echo >> charges; while [ ! -e go ]; do sleep 0.1; done; echo paid"]}
steps:
  pay: {call: charge}
"""


@pytest.fixture
def start_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("SURESTEP_TEMPORAL_TIMEOUT", "8" if RUNS < 100 else "30")
    monkeypatch.setenv("TEMPORAL_TASK_QUEUE", tmp_path.name)
    with ExitStack() as stack:

        def start(server, *flags, key="test"):
            log = tmp_path / f"worker-{os.urandom(4).hex()}.log"
            env = {"OPENAI_API_KEY": key, "WORKERS_KEY": SECRET}
            return stack.enter_context(Worker(server.address, tmp_path.name, log, *flags, env=env))

        yield start
        (tmp_path / "go").touch()


def activity_attempts(address, run_id):
    """How often each effect was handed to a worker."""
    [events] = histories(address, run_id)
    keys = {
        event.event_id: decode(event.activity_task_scheduled_event_attributes.input.payloads[0])["key"]
        for event in events
        if event.HasField("activity_task_scheduled_event_attributes")
    }
    assert len(set(keys.values())) == len(keys)
    started = [event.activity_task_started_event_attributes for event in events]
    return {keys[one.scheduled_event_id]: one.attempt for one in started if one.attempt}


def test_every_run_finishes_when_one_of_two_workers_is_killed(server, caller, start_worker, monkeypatch):
    client, batch = caller(TemporalHost(server.address)), os.urandom(4).hex()
    ids = [f"{batch}-{number}" for number in range(RUNS)]
    served = itertools.count()

    def answer(request):
        # Midway, and whichever worker is asking, so that it is sure to die with a call under way.
        if next(served) == RUNS * 3 // 2:
            workers[request.headers["authorization"]].kill()
        return Reply(f"Re: {request.text}", delay=1)

    with Provider(answer) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        workers = {f"Bearer {key}": start_worker(server, key=key) for key in ("one", "two")}
        for worker in workers.values():
            worker.ready()
        program, options = client.load(CHAIN), Options(model="openai/test")

        async def run_all():
            return await asyncio.gather(*(client.host.start(program, one, options, one) for one in ids))

        results = client.do(run_all())
    assert [result.raw_answer for result in results] == [f"Re: {one} third.0" for one in ids]
    assert {result.usage.model_calls for result in results} == {3}

    # A request is made again only if it was lost with the worker, before its reply was recorded.
    handed_out = {
        f"{one} {key.partition(':')[0]}": attempts
        for one in ids
        for key, attempts in activity_attempts(server.address, one).items()
    }
    requests = Counter(request.text for request in provider.requests)
    assert len(requests) == 3 * RUNS
    assert all(count <= handed_out[text] for text, count in requests.items())
    repeated = [text for text, count in requests.items() if count > 1]
    assert 0 < len(repeated) == len({text.split()[0] for text in repeated})
    print(f"{RUNS} runs, {requests.total()} requests, {len(repeated)} lost with the worker and made again")


@pytest.mark.skipif(BINARY is None, reason=WHY_SKIPPED)
def test_waits_outlive_workers_and_the_server_and_a_killed_tool_is_not_run_again(
    caller, start_worker, tmp_path, cli
):
    with Server(tmp_path, durable=True) as first:
        worker, client = start_worker(first).ready(), caller(TemporalHost(first.address))
        asked = client.start("steps: {a: {ask: Name?}}", name="asks")
        assert client.do(client.host.submit(client.load(CHARGE), {}, Options(), "pay")) is None
        until((tmp_path / "charges").exists)
        worker.kill()
    with Server(tmp_path, first.port, durable=True) as second:
        client = caller(TemporalHost(second.address))
        assert client.read(asked) == asked
        start_worker(second).ready()
        answered = cli("resume", asked.run_id, "--answer", '"Ann"', "--temporal", second.address)
        assert (answered.returncode, answered.stdout) == (0, "Ann\n")

        interrupted = client.do(client.host.advance("pay", Options()))
        assert [wait.kind for wait in interrupted.waiting] == ["interrupted"]
        assert (tmp_path / "charges").read_text() == "\n"
        (tmp_path / "go").touch()
        assert client.resume(interrupted, answer=True).raw_answer.strip() == "paid"
        assert (tmp_path / "charges").read_text() == "\n\n"


def test_secrets_stay_on_the_worker_and_a_signal_lets_a_call_finish(
    server, caller, start_worker, tmp_path, cli
):
    worker, client = start_worker(server).ready(), caller(TemporalHost(server.address))
    client.load(
        """
        steps:
          a: {prompt: {text: Hi}, model: openai/test, params: {api_key: "{{ env.WORKERS_KEY }}"}}
        """,
        name="keyed",
    )
    with Provider([Reply(f"Unhappy with {SECRET}", status=400)]) as provider:
        ran = cli("run", "keyed.yaml", "--api-base", provider.url, "--json", "--temporal", server.address)
    assert provider.requests[0].headers["authorization"] == f"Bearer {SECRET}"
    assert ran.returncode == 1 and SECRET not in ran.stdout + ran.stderr
    kept = repr(histories(server.address, json.loads(ran.stdout)["run_id"]))
    assert "Unhappy with" in kept and SECRET not in kept

    run_id = os.urandom(4).hex()
    client.do(client.host.submit(client.load(CHARGE), {}, Options(), run_id))
    until((tmp_path / "charges").exists)
    worker.process.send_signal(signal.SIGTERM)
    worker.wait_for("Stopping")
    (tmp_path / "go").touch()
    assert worker.process.wait(60) == 0

    worker = start_worker(server).ready()
    assert client.do(client.host.advance(run_id, Options())).raw_answer.strip() == "paid"
    worker.process.send_signal(signal.SIGINT)
    assert worker.process.wait(60) == 0
    assert "Traceback" not in worker.output


def test_a_worker_with_no_server_says_so(cli):
    address = f"127.0.0.1:{free_port()}"
    ran = cli("worker", "--temporal", address)
    assert (ran.returncode, ran.stderr) == (2, f"error: No Temporal server answers at {address}.\n")
