import asyncio
import itertools
import json
import subprocess
import time

import pytest

from support.http_server import serving
from surestep import ToolContext
from surestep.adapters.tools import Toolbox
from surestep.errors import ToolError
from surestep.spec.loader import compile_file


class Bench:
    """A toolbox and its event loop, for tests that are not async themselves."""

    def __init__(self, folder, runner):
        self.folder, self.run = folder, runner.run
        self.supplied, self.env = {}, {}
        self.context = ToolContext(None, "run-1", "key")
        self.toolbox = Toolbox(self.supplied, self.env)
        self._numbers = itertools.count()

    def tool(self, folder=None, **definition):
        path = (folder or self.folder) / f"flow{next(self._numbers)}.json"
        flow = {"version": 1, "name": "t", "tools": {"it": definition}, "steps": {"use": {"call": "it"}}}
        path.write_text(json.dumps(flow))
        compiled = compile_file(path)
        assert compiled.diagnostics == []
        return compiled.program.flow.tools["it"]

    def function(self, function, **definition):
        self.supplied["it"] = function
        return self.tool(**definition)

    def describe(self, tool):
        return self.run(self.toolbox.describe(tool))

    def call(self, tool, /, **args):
        return self.run(self.toolbox.call(tool, args, {"id": "run-1"}, None, self.context))

    def failure(self, tool, /, **args):
        with pytest.raises(ToolError) as raised:
            self.call(tool, **args)
        return raised.value

    def call_together(self, tool, calls):
        async def together():
            return await asyncio.gather(
                *(self.toolbox.call(tool, args, None, 120, self.context) for args in calls)
            )

        return self.run(together())

    def close(self):
        self.run(self.toolbox.aclose())


@pytest.fixture
def bench(tmp_path):
    with asyncio.Runner() as runner:
        bench = Bench(tmp_path, runner)
        yield bench
        bench.close()


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def has_ended():
    def has_ended(pid):
        deadline = time.monotonic() + 30
        while time.monotonic() < deadline:
            state = subprocess.run(
                ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
            ).stdout
            if state.strip()[:1] in ("", "Z"):
                return True
            time.sleep(0.02)
        return False

    return has_ended
