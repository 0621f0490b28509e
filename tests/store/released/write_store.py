"""Writes the store of a release: python tests/store/released/write_store.py

The stores beside this file are never written again. Later versions must open them and resume their runs.
"""

import asyncio
import sys
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import surestep
from surestep.spec.compiled import Bundle
from surestep.spec.loader import compile_bundle
from surestep.testing import ScriptedModel, tool_call

TEXTS = {
    "order.yaml": """
version: 1
tools:
  price: {input: count.json, output: count.json, description: Looks a price up, idempotent: true}
steps:
  talk:
    prompt: talk.md
    chat: true
    tools: [price]
    output: count.json
    routes: [goto: weigh]
  weigh:
    each: range(steps.talk.output.n)
    concurrency: 1
    prompt: {text: "Weigh parcel {{ item }}."}
    output: count.json
    retry: {attempts: 0}
    routes: [goto: pay]
  pay:
    workflow: pay.yaml
    args: {n: "{{ steps.weigh.output | sum(attribute='n') }}"}
""",
    "pay.yaml": """
version: 1
input: count.json
tools:
  charge: {input: count.json, output: count.json, description: Takes money, confirm: true}
steps:
  charge: {call: charge, args: "{{ input }}"}
""",
    "talk.md": "Ask how many parcels there are. Today is {{ run.today }}.",
    "count.json": '{"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}',
}
REPLIES = ["How many parcels?", tool_call("price", n=2), {"n": 2}, "Heavy.", {"n": 10}, {"n": 20}]


async def write(store):
    program = compile_bundle(Bundle(root="order.yaml", base="/project", texts=TEXTS)).program
    workflow = surestep.Workflow(program)

    async def play(run_id, replies, answers, charge=lambda n: {"n": n}):
        model = ScriptedModel(replies, capabilities=surestep.Capabilities(tools=True))
        tools = {"price": lambda n: {"n": n * 5}, "charge": charge}
        await workflow.arun(run_id=run_id, model=model, tools=tools, store=store)
        for answer in answers:
            await workflow.aresume(run_id, answer=answer, model=model, tools=tools, store=store)

    async def interrupt(n):
        interrupted.cancel()
        await asyncio.Event().wait()

    await play("completed", REPLIES, ["Two.", True])
    await play("chatting", REPLIES, [])
    await play("confirming", REPLIES, ["Two."])
    await play("failed", [*REPLIES[:-1], surestep.ModelError("The provider is down.")], ["Two."])
    interrupted = asyncio.create_task(play("interrupted", REPLIES, ["Two.", True], interrupt))
    with suppress(asyncio.CancelledError):
        await interrupted


if __name__ == "__main__":
    path = Path(__file__).with_name(version("surestep") + ".db")
    if path.exists():
        sys.exit(f"{path.name} exists, and must stay as it is.")
    asyncio.run(write(path))
