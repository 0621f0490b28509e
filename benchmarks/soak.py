"""Many runs against a loopback provider that fails 30% of its requests, and gives bad values in some others.

Run: python benchmarks/soak.py [RUNS], on Linux. It exits 1 unless every run ends in a result, every value is
valid by jsonschema and is the run's own, and memory, threads and open files stay flat after the first fifth.
"""

import asyncio
import gc
import json
import multiprocessing
import os
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from random import Random

import surestep

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.provider import Provider, Reply
from support.provider_calls import MODELS
from support.schemas import damaged, oracle_accepts, sloppy_text

AT_ONCE = 32
ROUNDS = 10
RUN_SECONDS = 300
MOST_MEMORY_GROWTH = 1.05
ORDER = {
    "type": "object",
    "properties": {
        "order": {"type": "integer"},
        "kind": {"enum": ["bug", "billing"]},
        "tags": {"type": "array", "items": {"type": "string", "minLength": 1}, "minItems": 1},
    },
    "required": ["order", "kind", "tags"],
    "additionalProperties": False,
}
FAULTS = {
    "429": {"status": 429, "headers": {"retry-after": "0"}},
    "500": {"status": 500},
    **{name: {"fault": name} for name in ("reset", "stall", "cut", "garbage")},
}


def workflow(streams):
    step = {
        "prompt": {"text": "Classify order #{{ input.order }}."},
        "output": ORDER,
        "answer": streams,
        "timeout": 10,
        "rules": [{"check": "output.order == input.order", "message": "That is another order."}],
    }
    takes = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
    return {"version": 1, "input": takes, "steps": {"classify": step}}


def provide(pipe):
    """In a process of its own, so that its threads and memory are not counted."""
    random, tally, lock = Random(0), Counter(), threading.Lock()

    def answer(request):
        value = {"order": int(re.search(r"order #(\d+)", request.text)[1]), "kind": "bug", "tags": ["late"]}
        with lock:
            provider.requests.clear()
            provider.signatures.clear()
            fault = random.choice(list(FAULTS)) if random.random() < 0.3 else "none"
            tally[fault] += 1
            if random.random() < 0.15:
                value = damaged(random, value)
            text = sloppy_text(random, value)
        settings = {"chunk_size": 20, **FAULTS.get(fault, {})}
        if "final_response" in request.tools and "status" not in settings:
            return Reply(calls=[("final_response", {"answer": "Done.", "structured": value})], **settings)
        is_enveloped = "structured" in (request.schema or {}).get("properties", {})
        return Reply({"answer": "Done.", "structured": value} if is_enveloped else text, **settings)

    with Provider(answer) as provider:
        pipe.send(provider.url)
        pipe.recv()
    pipe.send(tally)


def usage():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    threads, files = (len(os.listdir(f"/proc/self/{name}")) for name in ("task", "fd"))
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6, threads, files


async def run_all(orders, workflows, url, store, tally):
    async def work():
        for order in orders:
            random = Random(order)
            options = {"model": random.choice(MODELS), "store": random.choice([store, None, None, None])}
            run = random.choice(workflows).arun({"order": order}, api_base=url, on_event=id, **options)
            try:
                result = await asyncio.wait_for(run, RUN_SECONDS)
            except Exception as error:
                print(f"Run {order} raised {error!r}")
                tally["no result"] += 1
                continue
            tally[result.status] += 1
            if result.status == "completed":
                is_right = oracle_accepts(ORDER, result.structured) and result.structured["order"] == order
            else:
                is_right = result.structured is None and bool(result.error or result.warnings)
            tally["wrong value"] += not is_right

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))


def main(runs):
    pipe, far_end = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=provide, args=(far_end,), daemon=True).start()
    url, tally, readings, began = pipe.recv(), Counter({"no result": 0}), [], time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        paths = [Path(name, "whole.json"), Path(name, "streamed.json")]
        for streams, path in enumerate(paths):
            path.write_text(json.dumps(workflow(bool(streams))))
        workflows = [surestep.load(path) for path in paths]
        print("  runs      MB  threads  files")
        for number in range(ROUNDS):
            first, last = runs * number // ROUNDS, runs * (number + 1) // ROUNDS
            asyncio.run(run_all(iter(range(first, last)), workflows, url, Path(name, "runs.db"), tally))
            readings.append(usage())
            print("{:6} {:7.1f} {:8} {:6}".format(last, *readings[-1]), flush=True)
    pipe.send("stop")
    faults = pipe.recv()
    requests = faults.total()
    share = 1 - faults.pop("none") / requests
    print(f"{requests:,} requests in {time.monotonic() - began:.0f} s, {share:.1%} failed: {dict(faults)}")
    print(f"{runs:,} runs: {dict(tally)}")
    (memory, threads, files), end = readings[ROUNDS // 5 - 1], readings[-1]
    # Idle connections are kept for a while, and thread pools fill on demand, up to what runs at once.
    is_flat = end[0] <= memory * MOST_MEMORY_GROWTH and max(end[1] - threads, end[2] - files) <= AT_ONCE
    print(f"Memory at the end is {end[0] / memory:.3f} times that at a fifth (at most {MOST_MEMORY_GROWTH}).")
    return int(
        not is_flat or tally["no result"] + tally["wrong value"] > 0 or tally["completed"] < runs * 0.8
    )


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000))
