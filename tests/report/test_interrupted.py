"""Ctrl-C still writes the report that was asked for."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.provider import Provider, Reply

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="signals")

FLOW = """
    version: 1
    vars: {tone: kind}
    steps:
      first: {prompt: {text: "One, {{ vars.tone }}: {{ input }}"}, routes: [goto: second]}
      second: {prompt: {text: Two}, routes: [end: {said: "{{ output }}"}]}
"""


@pytest.fixture
def interrupted(tmp_path, visit):
    """Runs a command until the model has given so many replies, and opens its report."""

    def interrupted(*arguments, replies=None):
        def answer(request):
            if len(provider.requests) <= replies:
                return "Hello"
            process.send_signal(signal.SIGINT)
            return Reply(fault="stall")

        with Provider(answer) as provider:
            model = [] if replies is None else ["--model", "openai/test", "--api-base", provider.url]
            process = subprocess.Popen(
                [Path(sys.executable).with_name("surestep"), *arguments, *model, "--report", "report.html"],
                cwd=tmp_path,
                stderr=subprocess.PIPE,
                # A suite that was started in the background would pass on that it ignores SIGINT.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            said = process.communicate(timeout=120)[1].decode()
        assert (process.returncode, "Interrupted" in said) == (130, True), said
        return visit(tmp_path / "report.html")

    return interrupted


def test_a_run_in_memory(interrupted, write):
    page = interrupted("run", write("flow.yaml", FLOW), "--no-store", replies=1)
    assert page.texts(".remarks li") == ["secondThe run was interrupted. Resume it to go on."]
    page.click('[data-place="first.0"]')
    assert "Hello" in page.text(".panel")


def test_a_stored_run_and_its_resume(interrupted, write):
    interrupted("run", write("flow.yaml", FLOW), "--run-id", "r", replies=0)
    page = interrupted("resume", "r", replies=1)
    assert page.texts(".place b, .place .badge") == ["first", "resumed", "second", "failed"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["eval"], "Interrupted after 2 of 40 runs"),
        (["tune", "--try", "tone=curt"], "Interrupted before a winner"),
    ],
)
def test_an_evaluation_and_a_search(interrupted, write, command, said):
    flow = FLOW + "    input: {type: object, properties: {text: {type: string}}}\n"
    rows = write("rows.csv", "text,said\n" + "".join(f"row {n},Hello\n" for n in range(40)))
    page = interrupted(*command, write("flow.yaml", flow), rows, "--concurrency", "1", replies=4)
    assert said in page.text()
    assert "100%" in page.text()


def test_a_suite(interrupted, write):
    write(
        "stop.py",
        """
        import asyncio, os, signal

        async def stop():
            os.kill(os.getpid(), signal.SIGINT)
            await asyncio.Event().wait()
        """,
    )
    write("flow.yaml", "version: 1\ntools: {stop: {python: 'stop.py:stop'}}\nsteps: {a: {call: stop}}")
    cases = "[{name: quick, tools: {stop: [1]}}, {name: slow, live: [stop]}]"
    page = interrupted("test", write("flow.test.yaml", f"workflow: flow.yaml\ncases: {cases}"))
    assert (page.text(".banner .badge"), page.texts(".case")) == ("interrupted", ["✓quick"])
    assert "1 of 2 cases not run" in page.text()
