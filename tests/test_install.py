"""The package as users get it: from a wheel or a git URL, in an environment with no extras."""

import json
import os
import subprocess
import sys
import venv

import pytest

from support.http_server import serving
from support.paths import ROOT
from support.provider import Provider

EMBEDDED = """
import surestep, sys
def whose(call: surestep.ToolContext): return {"shop": call.context}
workflow = surestep.loads("tools: {whose: {}}\\nsteps: {a: {call: whose}}")
assert workflow.run(env={}, context="acme", tools={"whose": whose}).structured == {"shop": "acme"}
assert surestep.__file__.startswith(sys.prefix)
"""


def call(*command, cwd=None, **variables):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    return subprocess.run(list(map(str, command)), cwd=cwd, env=env, input="", capture_output=True, text=True)


def succeed(*command, cwd=None):
    done = call(*command, cwd=cwd)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="installing from git needs a checkout")
def test_a_wheel_and_a_git_url_each_run_a_workflow_elsewhere(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    python, surestep = tmp_path / "env/bin/python", tmp_path / "env/bin/surestep"
    install = (sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile")
    succeed(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")

    def run_triage():
        with Provider([{"kind": "bug", "refund": 0}]) as provider:
            model = ("--model", "openai/test", "--api-base", provider.url)
            printed = succeed(surestep, "run", triage, *ticket, *model, "--report", "run.html", cwd=tmp_path)
        return json.loads(printed)

    triage, ticket = ROOT / "workflows/triage.yaml", ("--set", "text=It crashes", "--set", "paid=0")
    succeed(*install, "--constraint", ROOT / "requirements.lock", wheel)
    assert run_triage() == {"queue": "bug", "refund": 0}
    succeed(python, "-c", EMBEDDED, cwd=tmp_path)
    succeed(surestep, "--help")
    succeed(surestep, "init", "project", cwd=tmp_path)
    succeed(surestep, "validate", "--strict", ".", cwd=tmp_path / "project")
    succeed(surestep, "test", ".", cwd=tmp_path / "project")

    (tmp_path / "mcp.yaml").write_text(
        "version: 1\ntools: {t: {mcp: {command: [cat]}}}\nsteps: {a: {call: t}}"
    )
    (tmp_path / "plain.yaml").write_text("version: 1\nsteps: {a: {set: 1}}")
    with serving() as server:
        address = server.url.removeprefix("http://")
        for extra, arguments, variables in [
            ("local", ("run", triage, *ticket, "--model", "local/some/model"), {}),
            ("mcp", ("run", "mcp.yaml"), {}),
            ("server", ("serve", triage), {}),
            ("temporal", ("worker", "--temporal", address), {}),
            ("postgres", ("run", "plain.yaml", "--store", f"postgresql://{address}/runs"), {}),
            ("otel", ("run", "plain.yaml"), {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url}),
        ]:
            said = call(surestep, *arguments, cwd=tmp_path, **variables).stderr
            assert "pip install" in said
            assert f"[{extra}]" in said
            assert "Traceback" not in said

    succeed(*install, "--no-deps", "--force-reinstall", f"git+file://{ROOT}")
    assert run_triage() == {"queue": "bug", "refund": 0}
