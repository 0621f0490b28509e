"""Three `serve` replicas on one Postgres take runs while they are killed or frozen and the database crashes.

Run: python benchmarks/replicas.py [RUNS]. Each run makes two model calls, waits for an approval and charges.
The provider and the tool number every reply, so a call that is repeated after it was recorded shows: a later
request, or the result, then has a number that is not the last. It exits 1 if that happens, if a run is lost,
or if a charge is made twice or without its approval.
"""

import itertools
import json
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random

import httpx

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.http_server import Reply, serving
from support.postgres import Cluster
from support.provider import Provider
from support.serving import Serve

REPLICAS, CALLERS, LEASE = 3, 24, 3
FAULTS = "kill", "crash", "kill", "freeze"
PATIENCE = 300
"""Seconds after which a run counts as lost."""

WORKFLOW = """
version: 1
name: order
input: {type: object, properties: {n: {type: integer}}, required: [n]}
tools:
  charge:
    http: {url: "TOOL/charge", method: POST}
    input: {type: object, properties: {n: {type: integer}, after: {type: string}}}
    confirm: true
steps:
  draft: {prompt: {text: "draft {{ input.n }} -"}, routes: [goto: check]}
  check: {prompt: {text: "check {{ input.n }} {{ steps.draft.output }}"}, routes: [goto: charge]}
  charge:
    call: charge
    args: {n: "{{ input.n }}", after: "{{ steps.check.output }}"}
    routes:
      - end: {draft: "{{ steps.draft.output }}", check: "{{ steps.check.output }}", charge: "{{ output }}"}
"""


class World:
    """The provider and the tool, and what each run has asked of them."""

    def __init__(self) -> None:
        self.calls = defaultdict[int, list[tuple[str, str, str]]](list)
        """By run, as they came: the step, the reply that it was sent, and the reply that it got."""
        self.approved = set[int]()
        self.faults = list[str]()
        self.thawed = dict[str, float]()
        """By replica, which each names as its model: when it was last thawed."""
        self.delayed = set[str]()
        """The replies to requests that came from a replica just after it was thawed."""
        self._serials = itertools.count()

    def complete(self, request) -> str:
        step, number, after = request.messages[-1]["text"].split()
        is_delayed = time.monotonic() < self.thawed.get(request.body["model"], 0) + 1
        reply = self._reply(int(number), step, after)
        if is_delayed:
            self.delayed.add(reply)
        return reply

    def charge(self, request) -> Reply:
        body = json.loads(request.body)
        if body["n"] not in self.approved:
            self.faults.append(f"Run {body['n']} was charged with no approval.")
        return Reply(self._reply(body["n"], "charge", body["after"]))

    def _reply(self, number: int, step: str, after: str) -> str:
        self.calls[number].append((step, after, reply := f"reply{next(self._serials)}"))
        time.sleep(0.05)
        return reply

    def audit(self, number: int, result: dict) -> None:
        calls, value = self.calls[number], result["structured"] or {}
        # A replica that is frozen after it has checked its lease still sends that one request.
        late = [call for call in calls if call[2] in self.delayed and call[2] not in value.values()][:1]
        calls = [call for call in calls if call not in late]
        steps, order = [step for step, _, _ in calls], ["draft", "check", "charge"]
        follows = dict(zip(order, ["-", value.get("draft"), value.get("check")], strict=True))
        if result["status"] != "completed":
            self.faults.append(f"Run {number} is {result['status']}: {result['error']}")
        elif steps.count("charge") != 1:
            self.faults.append(f"Run {number} was charged {steps.count('charge')} times.")
        elif steps != sorted(steps, key=order.index) or any(
            after != follows[step] for step, after, _ in calls
        ):
            self.faults.append(f"Run {number} repeated a recorded call: {calls}")
        elif value != {step: reply for step, _, reply in calls}:
            self.faults.append(f"Run {number} ended on other replies than its last: {calls}, {value}")


class Service:
    def __init__(self, stack: ExitStack, world: World) -> None:
        self.world, self.tally = world, Counter[str]()
        self.cluster = stack.enter_context(Cluster(durable=True))
        provider, tool = stack.enter_context(Provider(world.complete)), stack.enter_context(serving())
        tool.replies = [world.charge] * 1_000_000
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (self._folder / "order.yaml").write_text(WORKFLOW.replace("TOOL", tool.url))
        self._flags = "--store", self.cluster.url("replicas", lease=LEASE), "--quiet"
        self._flags += "--api-base", provider.url
        self._stack, self._starts = stack, itertools.count()
        self._client = stack.enter_context(httpx.Client(timeout=60, trust_env=False))
        # At once, so that they race to make the tables.
        with ThreadPoolExecutor(REPLICAS) as threads:
            self.replicas = list(threads.map(self._start, range(REPLICAS)))

    def _start(self, index: int) -> Serve:
        log = self._folder / f"{next(self._starts)}.log"
        return self._stack.enter_context(
            Serve(log, "order.yaml", *self._flags, "--model", f"openai/replica{index}")
        )

    def suffer(self, fault: str, index: int) -> None:
        replica = self.replicas[index]
        if fault == "kill":
            replica.kill()
            self.replicas[index] = self._start(index)
        elif fault == "freeze":
            replica.process.send_signal(signal.SIGSTOP)
            time.sleep(LEASE * 2)
            self.world.thawed[f"replica{index}"] = time.monotonic()
            replica.process.send_signal(signal.SIGCONT)
        else:
            self.cluster.crash()
            time.sleep(1)
            self.cluster.start()
        self.tally[
            {"kill": "replicas killed", "freeze": "replicas frozen"}.get(fault, "database crashes")
        ] += 1

    def see_through(self, number: int) -> dict | None:
        """As a caller would: each request goes to any replica, and is sent again if it gets no answer."""
        random, deadline = Random(number), time.monotonic() + PATIENCE

        def send(method: str, path: str, **more) -> httpx.Response:
            while time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    response = self._client.request(method, random.choice(self.replicas).url + path, **more)
                    if response.status_code not in (429, 503):
                        return response
                time.sleep(0.1)
            raise TimeoutError

        try:
            key = {"Idempotency-Key": str(number)}
            started = send("POST", "/workflows/order/runs?wait=false", json={"n": number}, headers=key)
            path, taken = f"/runs/{started.raise_for_status().json()['run_id']}", set()
            while True:
                result = send("GET", f"{path}?wait=true").raise_for_status().json()
                if result["status"] not in ("running", "waiting"):
                    return result
                for wait in result["waiting"]:
                    if wait["id"] in taken:
                        self.world.faults.append(f"Run {number} lost its answer to {wait['id']}.")
                    body = {"wait_id": wait["id"], "answer": self._answer(number, wait["kind"])}
                    if send("POST", f"{path}/answer?wait=false", json=body).is_success:
                        taken.add(wait["id"])
        except (TimeoutError, httpx.HTTPStatusError) as error:
            self.world.faults.append(f"Run {number} is lost: {error!r}")
            return None

    def _answer(self, number: int, kind: str) -> object:
        if kind == "confirm":
            self.world.approved.add(number)
            return True
        # A person looks up whether the charge went through, once a frozen replica's request has arrived.
        self.tally["interrupted charges that waited for a decision"] += 1
        time.sleep(LEASE * 2)
        charges = [reply for step, _, reply in self.world.calls[number] if step == "charge"]
        return {"result": charges[0]} if charges else True


def main(runs: int) -> int:
    world, random, began = World(), Random(0), time.monotonic()
    with ExitStack() as stack:
        service = Service(stack, world)
        # Callers keep pace with the faults, however slow the machine is.
        rounds, admitted = max(len(FAULTS), runs // 100), threading.Semaphore(0)
        callers = stack.enter_context(ThreadPoolExecutor(CALLERS))
        results = [
            callers.submit(lambda n: admitted.acquire() and service.see_through(n), n) for n in range(runs)
        ]
        share = -(-runs // rounds)
        for turn, fault in zip(range(rounds), itertools.cycle(FAULTS)):
            admitted.release(share)
            due = turn * share + random.randint(share // 4, share // 2)
            while max(len(world.approved), sum(result.done() for result in results)) < min(due, runs):
                time.sleep(0.02)
            service.suffer(fault, random.randrange(REPLICAS))
        ended = {number: result for number, future in enumerate(results) if (result := future.result())}
        for number, result in ended.items():
            world.audit(number, result)
        if (kept := service.cluster.sql("SELECT count(*) FROM replicas.runs")[0][0]) != runs:
            world.faults.append(f"The store has {kept} runs.")
    for fault in world.faults:
        print(fault)
    repeats = sum(len(calls) - 3 for calls in world.calls.values())
    figures = {"runs": len(ended), **service.tally, "calls in flight that were repeated": repeats}
    for label, count in {
        **figures,
        "seconds": round(time.monotonic() - began),
        "faults": len(world.faults),
    }.items():
        print(f"{count:5} {label}")
    return int(bool(world.faults))


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000))
