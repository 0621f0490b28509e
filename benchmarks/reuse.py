"""Measures a batch that reuses every call, against the same batch on a model that answers at once.

    python benchmarks/reuse.py [--rows 1000]

The model is a loopback server with no delay. Both use a store. A missed target exits 1.
"""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

from loopback import provider

import surestep

WORKFLOW = """
steps:
  a: {prompt: {text: "a {{ input.text }}"}, routes: [goto: b]}
  b: {prompt: {text: "b {{ input.text }} {{ steps.a.output }}"}, routes: [goto: c]}
  c: {prompt: {text: "c {{ input.text }} {{ steps.b.output }}"}}
"""
ROUNDS = 3


async def run_batch(folder, text, rows, api_base):
    """Gives the calls that were made, the CPU time and the time by the clock."""
    (folder / "flow.yaml").write_text(text)
    workflow, inputs = surestep.load(folder / "flow.yaml"), ({"text": str(n)} for n in range(rows))
    began, cpu, calls = time.monotonic(), time.process_time(), 0
    options = {"model": "openai/benchmark", "api_base": api_base, "store": folder / "runs.db"}
    async for result in workflow.batch(inputs, **options):
        assert result.status == "completed", result.error
        calls += result.usage.model_calls
    return calls, time.process_time() - cpu, time.monotonic() - began


async def measure(rows, api_base):
    ratios = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as name:
            await run_batch(Path(name), f"name: warm{WORKFLOW}", 10, api_base)
            first, again, edited = [
                await run_batch(Path(name), text, rows, api_base)
                for text in (WORKFLOW, f"# A comment.{WORKFLOW}", WORKFLOW.replace('"c ', '"d '))
            ]
        assert (first[0], again[0], edited[0]) == (3 * rows, 0, rows)
        ratios.append((again[1] / first[1], again[2] / first[2]))
    cpu, clock = map(statistics.median, zip(*ratios, strict=True))
    print(
        f"{rows:,} rows: {first[0]:,} calls at first, {again[0]} after a comment, {edited[0]:,} after an edit"
    )
    print(f"Reusing all takes {cpu:.2f} times the CPU, and {clock:.2f} times as long (target 1)")
    return clock <= 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000)
    with provider("An answer.", 0) as api_base:
        sys.exit(0 if asyncio.run(measure(parser.parse_args().rows, api_base)) else 1)


if __name__ == "__main__":
    main()
