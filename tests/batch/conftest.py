import asyncio
import json
import re

import pytest
from typer import Typer
from typer.testing import CliRunner

from surestep import Capabilities, ModelReply
from surestep.cli.batch import batch as batch_command

WORKFLOW = """
version: 1
name: shout
input: {type: object, required: [text], properties: {text: {type: string}}}
steps:
  first:
    prompt: first.md
    routes: [{goto: second}]
  second:
    prompt: {text: "second <{{ input.text }}>"}
    output: {type: object, required: [loud], properties: {loud: {type: string}}}
    repair: {attempts: 0}
    retry: {attempts: 0}
"""


class Shouter:
    """Takes 10 tokens and a cent a call. `trouble` has what to raise or say instead, by step and text."""

    name = "shouter"
    capabilities = Capabilities(priced=True)

    def __init__(self):
        self.calls = []
        self.trouble = {}

    async def complete(self, request):
        text = re.search("<(.*?)>", request.messages[-1].text, re.DOTALL)[1]
        self.calls.append((request.step, text))
        await asyncio.sleep(0.02 if text.startswith("slow") else 0)
        reply = self.trouble.get((request.step, text), json.dumps({"loud": text.upper()}))
        if isinstance(reply, BaseException):
            raise reply
        return ModelReply(reply, input_tokens=6, output_tokens=4, cost=0.01)


class SkippingLoop(asyncio.SelectorEventLoop):
    """Jumps to the next timer instead of waiting for it."""

    def __init__(self):
        super().__init__()
        self.now = 0.0
        select = self._selector.select

        def skip(timeout):
            self.now += timeout or 0
            return select(0)

        self._selector.select = skip

    def time(self):
        return self.now


@pytest.fixture
def on_a_fake_clock():
    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        yield runner.run


@pytest.fixture
def model():
    return Shouter()


@pytest.fixture
def flow(write):
    write("first.md", "first <{{ input.text }}>")
    return write("flow.yaml", WORKFLOW)


@pytest.fixture
def texts(write):
    return lambda *texts: write("rows.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))


@pytest.fixture
def batch(flow, model, tmp_path, monkeypatch):
    """The command in this process, where every model id names `model`. Gives the exit code and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SURESTEP_MODEL", "any/model")

    def open_model(model_id, *_):
        model.name = model_id
        return model

    monkeypatch.setattr("surestep.adapters.targets.open_model", open_model)
    app = Typer()
    app.command()(batch_command)

    def batch(*flags, out="out.jsonl"):
        model.calls.clear()
        ran = CliRunner().invoke(
            app, ["flow.yaml", "rows.jsonl", "--out", out, *flags], catch_exceptions=False
        )
        return ran.exit_code, ran.stderr

    return batch


@pytest.fixture
def lines(tmp_path):
    return lambda name="out.jsonl": [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]
