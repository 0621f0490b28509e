"""Writes what a release did with replies that later readers decide otherwise. Run it with that release:

PYTHONPATH=RELEASE/engine:tests python tests/released/write_readings.py tests/released/VERSION/readings
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import surestep
from support.provider import Provider, Reply
from surestep.spec.compiled import Bundle
from surestep.spec.loader import compile_bundle
from surestep.testing import ScriptedModel

NOTE = {"type": "object", "properties": {"note": {"type": "string"}}, "required": ["note"]}
KIND = {"enum": ["bug", "2"]}
GOOD = '{"note": "second"}'
TAG = '<tool_call>{"name": "look", "arguments": {"note": "a"}}</tool_call>'
TOOLS = {"tools": ["look"]}


def called(name, arguments):
    return surestep.ModelReply(tool_calls=(surestep.ToolCall("c1", name, arguments),))


RUNS = {
    "repaired": ({"output": NOTE}, ['{{"note": "first"}}', GOOD]),
    "judged": ({"output": KIND}, ["2", "bug"]),
    "gave-up": ({"output": KIND, "repair": {"attempts": 0}, "degrade": {"value": "2"}}, ["bug."]),
    "control": ({"output": NOTE}, [r'Here: {"note": "C:\new\table"}']),
    "rounded": ({"output": {"type": "integer"}}, ["100.00000000000000001"]),
    "taken-back": ({"output": {"type": "array"}}, ['["oak"]\nI meant:\n{"tags": ["ash"]}']),
    "draft": ({"output": NOTE}, ['analysisSay {"note": "draft"}.assistantfinalNo idea.']),
    "empty": ({}, [""]),
    "channels": ({}, ["analysisHm.assistantfinalHello."]),
    "tag-as-answer": (TOOLS, [TAG]),
    "tag-repaired": ({"output": NOTE, **TOOLS}, [TAG, GOOD]),
    "prefixed": ({"output": NOTE, **TOOLS}, [called("functions.look", GOOD), GOOD]),
    "refused-arguments": ({"output": NOTE, **TOOLS}, [called("look", '{{"note": "a"}}'), GOOD]),
    "taken-arguments": ({"output": NOTE, **TOOLS}, [called("look", r'{"note": "C:\new"}'), GOOD]),
    "chatting": ({"output": NOTE, "chat": True}, ['Is it \uff5b"note"\uff1a"a"\uff5d?']),
}
RECORDED = {
    "braces": (
        {"output": NOTE, "repair": {"attempts": 2}},
        ['{{"note": "first"}}', '{"note": "$\\alpha$"}', GOOD],
    ),
    "own-prompt": (
        {"output": KIND, "repair": {"prompt": {"text": "Again. {{ error.message }}"}}},
        ["bug.", '"2"'],
    ),
}


def write_workflow(name, step, asks):
    steps = {"read": {"prompt": {"text": "Go."}, **step}}
    if asks:
        steps["read"]["routes"] = [{"goto": "check"}]
        steps["check"] = {
            "ask": "Is {{ steps.read.output | tojson }} right?",
            "routes": [{"end": "{{ steps.read.output }}"}],
        }
    tools = {"tools": {"look": {"input": NOTE, "description": "Looks."}}} if "tools" in step else {}
    with open(f"{name}.json", "w") as file:
        json.dump({"version": 1, "name": "readings", **tools, "steps": steps}, file)
    return f"{name}.json"


def main():
    for name, (step, replies) in RUNS.items():
        model = ScriptedModel(replies, capabilities=surestep.Capabilities(tools=True))
        tools = {"look": lambda note: note} if "tools" in step else {}
        path = write_workflow(name, step, asks=True)
        bundle = Bundle(
            root="readings.json", base="/project", texts={"readings.json": Path(path).read_text()}
        )
        workflow = surestep.Workflow(compile_bundle(bundle).program)
        result = workflow.run(run_id=name, model=model, tools=tools, store="runs.db")
        assert result.waiting and len(model.requests) == len(replies), (name, result)
        os.remove(path)
    for name, (step, replies) in RECORDED.items():
        with Provider([Reply(text) for text in replies]) as provider:
            flags = ["--no-store", "--model", "openai/gpt-4o-mini", "--api-base", provider.url]
            run = ["run", write_workflow(name, step, asks=False), "--record", f"{name}.test.yaml", *flags]
            subprocess.run(["surestep", *run], check=True)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    main()
