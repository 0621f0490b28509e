"""Whether a run or a writer holds up the server, and what retelling a large run takes in memory.

Run: python benchmarks/serving.py. It exits 1 if a figure is over its target.
"""

import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import psutil

SURESTEP = str(Path(sys.executable).with_name("surestep"))
MOST_SECONDS_FOR_A_READ = 0.1
MOST_MEMORY = 1.5
BUSY = "steps: {count: {each: range(10000), set: '{{ item }}', routes: [end: {}]}}"
LARGE = """
input: {type: object, properties: {text: {type: string}}, required: [text]}
steps: {read: {each: range(3000), prompt: {text: "{{ item }} {{ input.text }}"}, routes: [end: {}]}}
"""
RUN_LARGE = """
import surestep, sys
from surestep.server.catalog import Served
class Instant:
    async def complete(self, request):
        return surestep.ModelReply("Done.", input_tokens=1, output_tokens=1)
workflow = surestep.load("large.yaml")
run_id = Served(workflow.program, None).run_id("large")
result = workflow.run({"text": "word " * 40_000}, model=Instant(), store="runs.db", run_id=run_id)
print(run_id if result.status == "completed" else sys.exit(result.error))
"""


def peak_megabytes(folder: Path, *command: str) -> tuple[float, str]:
    child = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    assert child.stdout
    printed = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[:2]} failed.")
    return usage.ru_maxrss / 1024, printed.strip()


def sampled(sample: Callable[[], float], *work: Callable[[], object]) -> list[float]:
    """Sorted samples, taken until all the work is done."""
    samples = []
    with ThreadPoolExecutor(len(work)) as pool:
        jobs = [pool.submit(one) for one in work]
        while not all(job.done() for job in jobs):
            samples.append(sample())
            time.sleep(0.005)
        for job in jobs:
            job.result()
    return sorted(samples)


def measure_server(folder: Path, url: str, server: psutil.Process, run_id: str) -> bool:
    client = httpx.Client(base_url=url, timeout=120, trust_env=False)

    def start() -> None:
        client.post("/workflows/busy/runs", json={}).raise_for_status()

    def hold_the_store() -> None:
        with closing(sqlite3.connect(folder / "runs.db", isolation_level=None, timeout=60)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            time.sleep(4)

    def read() -> float:
        began = time.perf_counter()
        client.get("/workflows").raise_for_status()
        return time.perf_counter() - began

    def read_events() -> None:
        with client.stream("GET", f"/runs/{run_id}/events") as stream:
            for _ in stream.raise_for_status().iter_raw():
                pass

    start()
    waits = sampled(read, hold_the_store, lambda: [start() for _ in range(3)])
    slow = waits[int(len(waits) * 0.99)]
    print(f"99% of {len(waits)} reads, beside a writer and an `each` of 10,000: {slow * 1000:.0f} ms")
    before = server.memory_info().rss / 2**20
    most = sampled(lambda: server.memory_info().rss / 2**20, *[read_events] * 60)[-1]
    print(f"The server with 60 readers of that run's events, to before: {most:.0f} / {before:.0f} MB")
    return slow <= MOST_SECONDS_FOR_A_READ and most / before <= MOST_MEMORY


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "busy.yaml").write_text(BUSY)
        (folder / "large.yaml").write_text(LARGE)
        ran, run_id = peak_megabytes(folder, sys.executable, "-c", RUN_LARGE)
        shown, _ = peak_megabytes(folder, SURESTEP, "show", run_id, "--store", "runs.db")
        print(f"`show` of 3,000 prompts of 200 KB, to the run: {shown:.0f} / {ran:.0f} MB")
        command = [SURESTEP, "serve", ".", "--store", "runs.db", "--port", "0", "--quiet"]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
            try:
                assert server.stderr
                url = re.findall(r"http://\S+", server.stderr.readline())[0]
                holds = measure_server(folder, url, psutil.Process(server.pid), run_id)
            finally:
                server.terminate()
    return int(not holds or shown / ran > MOST_MEMORY)


if __name__ == "__main__":
    sys.exit(main())
