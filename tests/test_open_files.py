"""No more is started than fits under the limit on open files."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import httpx

from support.temporal import Process, until

TOOL = "tools: {nap: {command: [sleep, '0.2']}}\n"


def limited(flag, *arguments):
    return [
        "bash",
        "-c",
        f'ulimit {flag} 128; exec "$@"',
        "-",
        Path(sys.executable).with_name("surestep"),
        *arguments,
    ]


def run(tmp_path, *arguments):
    return subprocess.run(limited(*arguments), cwd=tmp_path, capture_output=True, text=True, timeout=300)


def test_a_batch_raises_the_soft_limit_and_keeps_under_the_hard_one(write, tmp_path):
    write("flow.yaml", TOOL + "steps: {one: {call: nap}}")
    write("rows.jsonl", "{}\n" * 100)
    for flag in ("-Sn", "-n"):
        ran = run(
            tmp_path, flag, "batch", "flow.yaml", "rows.jsonl", "--out", f"out{flag}", "--concurrency", "100"
        )
        assert "100 completed" in ran.stderr
        assert ("ulimit" in ran.stderr) == (flag == "-n")


def test_one_wide_step(write, tmp_path):
    write("flow.yaml", TOOL + "steps: {one: {each: range(100), concurrency: 100, call: nap}}")
    assert json.loads(run(tmp_path, "-n", "run", "flow.yaml", "--json").stdout)["status"] == "completed"


def test_many_runs_of_one_program(write, tmp_path):
    write("flow.yaml", TOOL + "steps: {one: {call: nap}}")
    program = """
import asyncio, resource, surestep
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
async def main():
    workflow = surestep.load("flow.yaml")
    print(*{run.status for run in await asyncio.gather(*(workflow.arun(store="runs.db") for _ in range(60)))})
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "completed\n"


def test_the_server_lets_callers_wait(write, tmp_path):
    write("flow.yaml", TOOL + "steps: {one: {call: nap}}")

    async def crowd(url):
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx.AsyncClient(limits=limits, timeout=200, trust_env=False) as client:
            return await asyncio.gather(
                *(client.post(f"{url}/workflows/flow/runs", json={}) for _ in range(130))
            )

    with Process(limited("-n", "serve", "flow.yaml", "--port", "0"), tmp_path / "serve.log", None) as server:
        responses = asyncio.run(crowd(until(lambda: re.search(r"Serving at (\S+)\n", server.output))[1]))
    assert {response.json().get("status") for response in responses} == {"completed"}
