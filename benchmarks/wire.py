"""CPU for one structured call over HTTP, beside a bare aiohttp request, and for a cold `surestep run`.

Run: python benchmarks/wire.py [--no-peers]. It exits 1 if a target is missed, or an open one gets worse.
"""

import asyncio
import json
import os
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import aiohttp
from cold import SURESTEP, Cost, costs
from loopback import SPAWN, provider
from targets import OpenTarget
from wire_peers import PEERS, Call
from workload import INPUT, MODEL, REPLY, SCHEMA, VALUE, template, write_workflow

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

IN_MEMORY, STORED, ONE_RUN = "A batch row, `--no-store`", "A batch row, with a store", "`workflow.arun`"
KEY = "a-key-to-mask"
AT_ONCE = 32
ROUNDS = 5
ROWS, CALLS = 1_000, 10 * AT_ONCE
MOST_FOR_A_ROW = 8
MOST_FOR_A_STORE = 2
COLD_RUN = OpenTarget("A cold `run`, times a cold `validate`,", 1.5, ceiling=3)
MOST_MEGABYTES = 100


async def run_batch(workflow: Path, url: str, stored: bool) -> None:
    """All that `surestep batch` does once it has started, from reading the data to the last write."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=workflow.parent)))
        program, out = surestep.load(workflow).program, folder / "out.jsonl"
        host = StoreHost(stack.enter_context(surestep.Store(folder / "runs.db"))) if stored else None
        options = Options(model=f"openai/{MODEL}", api_base=url, api_key=KEY)
        batch = Batch(program, options, host, concurrency=AT_ONCE)
        output = stack.enter_context(OutputFile(out, format_for(out, result_field(program.flow))))
        ledger = Ledger(batch, output, stack.enter_context(closing(scratch_database())))
        await asyncio.to_thread(
            ledger.plan, read_inputs(str(workflow.with_name("rows.jsonl")), program.flow.input, [])
        )
        await batch.get_ready()
        ledger.clear_the_way()
        values = []
        await ledger.work_through(lambda result: values.append(result.structured))
        assert values == [VALUE] * ROWS


async def repeat(call: Call, times: int) -> None:
    turns = iter(range(times))

    async def work() -> None:
        for _ in turns:
            assert await call() == VALUE

    await asyncio.gather(*(work() for _ in range(AT_ONCE)))


async def seconds_each(work: Awaitable[None], count: int) -> float:
    began = time.process_time()
    await work
    return (time.process_time() - began) / count


def bare_request(session: aiohttp.ClientSession, url: str) -> Call:
    body = {
        "model": MODEL,
        "messages": [{"role": "user", "content": template.render(input=INPUT)}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "verdict", "schema": SCHEMA}},
    }

    async def call() -> object:
        async with session.post(f"{url}/chat/completions", json=body) as response:
            return json.loads((await response.json())["choices"][0]["message"]["content"])

    return call


def one_run(url: str, file: Path) -> Call:
    """Like the peers' calls, it reads no data and writes no file."""
    workflow = surestep.load(file)

    async def call() -> object:
        return (await workflow.arun(INPUT, model=f"openai/{MODEL}", api_base=url, api_key=KEY)).structured

    return call


def contender(name: str, url: str, workflow: Path) -> Callable[[], Awaitable[float]]:
    if name in (IN_MEMORY, STORED):
        return lambda: seconds_each(run_batch(workflow, url, name == STORED), ROWS)
    call = one_run(url, workflow) if name == ONE_RUN else PEERS[name](url, workflow.parent)
    return lambda: seconds_each(repeat(call, CALLS), CALLS)


def measure(name: str, url: str, workflow: Path) -> tuple[float, float]:
    """The seconds for a call, and their ratio to the bare requests just before. The first round warms up."""

    async def rounds() -> list[tuple[float, float]]:
        async with aiohttp.ClientSession() as session:
            bare, timed = bare_request(session, url), contender(name, url, workflow)
            return [(await seconds_each(repeat(bare, ROWS), ROWS), await timed()) for _ in range(ROUNDS + 1)]

    pairs = asyncio.run(rounds())[1:]
    return median(own for _, own in pairs), median(own / floor for floor, own in pairs)


def compare_calls(url: str, workflow: Path, peers: list[str]) -> dict[str, bool]:
    ratios = {}
    print("| | µs of CPU for a call | Times a bare request |\n|---|---|---|")
    for name in (IN_MEMORY, STORED, ONE_RUN, *peers):
        # Apart, so that none pays for collecting another's garbage.
        with ProcessPoolExecutor(1, SPAWN) as pool:
            seconds, ratios[name] = pool.submit(measure, name, url, workflow).result()
        print(f"| {name} | {seconds * 1e6:,.0f} | {ratios[name]:.1f} |", flush=True)
    row, run, store = ratios[IN_MEMORY], ratios[ONE_RUN], ratios[STORED] / ratios[IN_MEMORY]
    return {
        f"A row takes {row:.1f} times a bare request (at most {MOST_FOR_A_ROW})": row <= MOST_FOR_A_ROW,
        f"With a store, {store:.2f} times that (at most {MOST_FOR_A_STORE})": store <= MOST_FOR_A_STORE,
        **{f"{peer} takes {ratios[peer] / run:.1f} times `arun`": ratios[peer] > run for peer in peers},
    }


def cold_starts(url: str, workflow: Path) -> list[Cost]:
    run = [SURESTEP, "run", workflow, "--input", json.dumps(INPUT), "--store", workflow.with_name("runs.db")]
    run += ["--model", f"openai/{MODEL}", "--api-base", url]
    return costs([SURESTEP, "validate", workflow], run)


def main(folder: Path, peers: list[str]) -> int:
    os.environ["no_proxy"] = "*"
    workflow = write_workflow(folder, ["classify"])
    rows = (json.dumps({**INPUT, "customer": f"shop {number}"}) + "\n" for number in range(ROWS))
    workflow.with_name("rows.jsonl").write_text("".join(rows))
    with provider(REPLY) as url:
        targets = compare_calls(url, workflow, peers)
        validating, running = cold_starts(url, workflow)
    size = (
        f"A cold `run` takes {running.seconds:.2f} s and {running.megabytes:.0f} MB (under {MOST_MEGABYTES})"
    )
    targets[size] = running.megabytes < MOST_MEGABYTES
    print()
    for figure, is_met in targets.items():
        print(f"{'Met' if is_met else 'MISSED'}: {figure}.")
    return int(not (COLD_RUN.holds(running.seconds / validating.seconds) and all(targets.values())))


if __name__ == "__main__":
    # Beside the project, because the system's temporary folder may be in memory.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path(__file__).resolve().parent) as scratch:
        sys.exit(main(Path(scratch), [] if "--no-peers" in sys.argv else list(PEERS)))
