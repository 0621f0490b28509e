"""Measures `surestep batch`: growth with the number of rows, and its rate against a slow provider.

    python benchmarks/batch.py [--rows 10000] [--seconds 20] [--only scale|rate|saturation]

Each measurement runs in a process of its own, through the command's own code. A missed target exits 1.
"""

import argparse
import asyncio
import json
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from loopback import SPAWN, provider
from workload import INPUT, bare_step

import surestep
from surestep.batch.endings import result_field
from surestep.batch.formats import format_for
from surestep.batch.ledger import Ledger
from surestep.batch.output import OutputFile
from surestep.batch.runner import Batch
from surestep.batch.scratch import scratch_database
from surestep.hosts.options import Options
from surestep.hosts.sql.host import StoreHost
from surestep.rows.inputs import read_inputs

WORKFLOW = Path(__file__).parent.parent / "workflows" / "triage.yaml"
VERDICT = json.dumps({"kind": "bug", "refund": 0})
LATENCY = 1.0


class SameReply:
    """Unlike `ScriptedModel`, it keeps no requests: they would swamp the memory figure."""

    async def complete(self, request):
        return surestep.ModelReply(VERDICT, input_tokens=90, output_tokens=14)


class Yardstick:
    """Fixed work between the rows. A shared machine's speed drifts by more than the target allows."""

    def __init__(self):
        self.rows, self.times = 0, []

    def __call__(self, result):
        if self.rows % 50 == 0:
            began = time.thread_time()
            for _ in range(40):
                bare_step(INPUT)
            self.times.append(time.thread_time() - began)
        self.rows += 1


def run_batch(rows, concurrency, stored, api_base=None):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        data, out = folder / "rows.jsonl", folder / "out.jsonl"
        with data.open("w") as file:
            file.writelines(json.dumps({"text": f"Ticket {n}", "paid": 20}) + "\n" for n in range(rows))
        program = surestep.load(WORKFLOW).program
        options = Options(model="openai/benchmark" if api_base else SameReply(), api_base=api_base)
        host = StoreHost(stack.enter_context(surestep.Store(folder / "runs.db"))) if stored else None
        batch = Batch(program, options, host, concurrency=concurrency)
        output = stack.enter_context(OutputFile(out, format_for(out, result_field(program.flow))))
        ledger = Ledger(batch, output, stack.enter_context(closing(scratch_database())))

        async def measure():
            await batch.get_ready()
            # The first request imports the provider's client.
            await surestep.load(WORKFLOW).arun(
                {"text": "x", "paid": 0}, model=options.model, api_base=api_base
            )
            began, cpu = time.monotonic(), time.process_time()
            await asyncio.to_thread(ledger.plan, read_inputs(str(data), program.flow.input, []))
            ledger.clear_the_way()
            await ledger.work_through(yardstick := Yardstick())
            seconds, cpu = time.monotonic() - began, time.process_time() - cpu - sum(yardstick.times)
            return {"seconds": seconds, "cpu": cpu, "work": cpu / statistics.mean(yardstick.times)}

        figures = asyncio.run(measure())
        with out.open() as file:
            assert sum(1 for _ in file) == ledger.statuses["completed"] == rows, ledger.statuses
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return figures | {"megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10)}


def apart(*arguments):
    with ProcessPoolExecutor(1, SPAWN) as pool:
        return pool.submit(run_batch, *arguments).result()


def scale(rows):
    met = True
    for stored in (False, True):
        *samples, large = [apart(size * rows, 8, stored) for size in (1, 1, 1, 10)]
        small = {name: statistics.mean(sample[name] for sample in samples) for name in large}
        for count, one in ((rows, small), (10 * rows, large)):
            print(
                f"{'store' if stored else 'no store':8} {count:>7,} rows: {one['cpu']:6.1f} s CPU, "
                f"{one['seconds']:6.1f} s by the clock, {one['megabytes']:.1f} MB"
            )
        time_ratio, memory_ratio = large["work"] / small["work"], large["megabytes"] / small["megabytes"]
        print(f"  {time_ratio:.2f} times the work (target 11), {memory_ratio:.2f} the memory (target 1.3)")
        met &= time_ratio <= 11 and memory_ratio <= 1.3
    return met


def rate(api_base, concurrency, rows):
    one = apart(rows, concurrency, True, api_base)
    reached = rows / one["seconds"]
    share = reached / (concurrency / LATENCY)
    print(
        f"concurrency {concurrency:>4}: {reached:6.1f} rows/s, {share:.1%} of the ideal; "
        f"{one['cpu'] / rows * 1000:.2f} ms CPU a row, {one['cpu'] / one['seconds']:.0%} of a core"
    )
    return share


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=int, default=10_000, help="the smaller size; the larger is ten times it"
    )
    parser.add_argument(
        "--seconds", type=int, default=50, help="the ideal length of the run at concurrency 50"
    )
    parser.add_argument("--only", choices=["scale", "rate", "saturation"])
    arguments = parser.parse_args()
    met = scale(arguments.rows) if arguments.only in (None, "scale") else True
    with provider(VERDICT, LATENCY) as api_base:
        if arguments.only in (None, "rate"):
            met &= rate(api_base, 50, 50 * arguments.seconds) >= 0.9
        if arguments.only in (None, "saturation"):
            for concurrency in (200, 500, 1000):
                rate(api_base, concurrency, concurrency * max(arguments.seconds // 3, 1))
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
