"""Writes what a release's users would have kept: python tests/released/write_fixtures.py CHECKOUT FOLDER

CHECKOUT is the release, and its `engine` and `tests` must be on PYTHONPATH. FOLDER is new, and is where the
project stands meanwhile: its path ends up in the fixtures. What is written is never written again.
"""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from temporalio.client import WorkflowHistory

import surestep
from support.provider import Provider, Reply
from support.temporal import Server, histories
from surestep.live.port import LivePort
from surestep.runner.hosts import Reply as Answer
from surestep.runner.options import Options
from surestep.temporal import TemporalHost
from surestep.temporal.connection import connect
from surestep.temporal.worker import working
from surestep.testing import ScriptedModel, tool_call

HERE = Path(__file__).parent
DOWN = surestep.ModelError("The provider is down.")
REPLIES = ["How many parcels?", tool_call("price", n=2), {"n": 2}, {"n": 10}, "Heavy.", {"n": 20}]
ANSWERS = ["Two.", True, False, "Leave it at the door.", True]
TOOLS = {"price": lambda n: {"n": n * 5}, "charge": lambda n: {"n": n}}


def scripted(replies):
    return ScriptedModel(replies, capabilities=surestep.Capabilities(tools=True))


def command(*arguments):
    program = Path(sys.executable).with_name("surestep")
    environment = os.environ | {"OPENAI_API_KEY": "placeholder"}
    subprocess.run([program, *arguments], env=environment, stdin=subprocess.DEVNULL)


async def write_store():
    workflow = surestep.load("order.yaml")

    async def play(run_id, answers, replies=REPLIES, tools=TOOLS):
        options = {"model": scripted(replies), "tools": tools, "store": "runs.db"}
        result = await workflow.arun(run_id=run_id, **options)
        for answer in answers:
            result = await workflow.aresume(run_id, answer=answer, wait=result.waiting[0].id, **options)

    async def interrupt(n):
        interrupted.cancel()
        await asyncio.Event().wait()

    await play("chatting", [])
    await play("in-each", ANSWERS[:2])
    await play("asking", ANSWERS[:3])
    await play("confirming", ANSWERS[:4])
    await play("failed", ANSWERS[:1], [*REPLIES[:-1], DOWN])
    interrupted = asyncio.create_task(play("interrupted", ANSWERS, tools=TOOLS | {"charge": interrupt}))
    with suppress(asyncio.CancelledError):
        await interrupted


def write_batches():
    def answer(request):
        if "Reply to" in request.text:
            return Reply(status=400) if "broken" in request.text else Reply('{"reply": "Merci à vous"}')
        return Reply(json.dumps({"urgent": "fire" in request.text}))

    with Provider(answer) as provider:
        for out in ("out.jsonl", "out.csv"):
            flags = ["--store", "batch.db", "--model", "openai/test", "--api-base", provider.url]
            command("batch", "tickets.yaml", "tickets.csv", "--out", out, *flags)


def write_recording():
    replies = [Reply(calls=[("stock", {"sku": "A1"})]), Reply("Plenty."), Reply('{"n": 7}')]
    with Provider(replies) as provider:
        flags = ["--no-store", "--model", "openai/gpt-4o-mini", "--api-base", provider.url]
        command("run", "stock.yaml", "--set", "sku=A1", "--record", "stock.test.yaml", *flags)


async def write_histories(address):
    os.environ["TEMPORAL_TASK_QUEUE"] = "shop"
    program, host, model = surestep.load("order.yaml").program, TemporalHost(address), None
    client = await connect(address)
    async with working(client, "shop", 10, 0, lambda program, _: LivePort(program, model, tools=TOOLS)):
        for run_id, replies, answers in [
            ("confirming", REPLIES, ANSWERS[:4]),
            ("failed", [*REPLIES[:-1], DOWN], ANSWERS[:1]),
            ("finished", REPLIES, ANSWERS),
        ]:
            model = scripted(replies)
            result = await host.start(program, {}, Options(), run_id)
            for answer in answers:
                result = await host.resume(run_id, Options(), Answer(answer, wait=result.waiting[0].id))
            executions = reversed(await asyncio.to_thread(histories, address, run_id))
            lines = [
                json.dumps(WorkflowHistory(run_id, events).to_json_dict()) + "\n" for events in executions
            ]
            Path(f"{run_id}.history.jsonl").write_text("".join(lines).replace(socket.gethostname(), "shop"))


def write_manual(checkout):
    from test_docs import PAGES, marked_blocks

    pages = {str(page.relative_to(checkout)): marked_blocks(page) for page in PAGES}
    lines = [json.dumps([name, *block]) + "\n" for name, blocks in pages.items() for block in blocks]
    Path("manual.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    checkout, folder = map(Path, sys.argv[1:])
    target = HERE.resolve() / version("surestep")
    if target.exists():
        sys.exit(f"{target.name} exists, and must stay as it is.")
    # The project is the first release's, without what that wrote.
    written = shutil.ignore_patterns("*.db", "*.jsonl", "out.csv", "*.test.yaml")
    os.chdir(shutil.copytree(HERE / "0.1.0", folder, ignore=written))
    asyncio.run(write_store())
    write_batches()
    write_recording()
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server:
        asyncio.run(write_histories(server.address))
    write_manual(checkout)
    shutil.copytree(folder, target, ignore=shutil.ignore_patterns("__pycache__", "*-locks", "*.locks", ".*"))
    shutil.rmtree(folder)
