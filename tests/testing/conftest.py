import asyncio
from textwrap import dedent, indent

import pytest

from surestep.testing.reading import read_cases
from surestep.testing.running import run_case


@pytest.fixture
def play(write, tmp_path, monkeypatch):
    """Runs one case, whose own keys start on line 4 of `flow.test.yaml`."""
    monkeypatch.chdir(tmp_path)

    def play(workflow, case):
        write("flow.yaml", workflow)
        body = indent(dedent(case).lstrip("\n"), "    ")
        write("flow.test.yaml", f"workflow: flow.yaml\ncases:\n  - name: it\n{body}")
        [case] = read_cases("flow.test.yaml")
        return asyncio.run(run_case(case))

    return play
