"""The real command, killed and starved of disk."""

import resource
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from support.provider import Provider, Reply

SURESTEP = Path(sys.executable).with_name("surestep")


def test_kill_9_repeats_no_recorded_call_and_a_second_batch_is_refused(flow, texts, lines, cli, tmp_path):
    texts(*"abcdef")
    stalled = threading.Event()

    def reply(request):
        if "second <d>" in request.text and not stalled.is_set():
            stalled.set()
            return Reply(fault="stall")
        return {"loud": "X"}

    with Provider(reply) as provider:
        arguments = ["batch", flow, "rows.jsonl", "--out", "out.jsonl", "--concurrency", "1"]
        arguments += ["--model", "openai/test", "--api-base", provider.url]
        with subprocess.Popen([SURESTEP, *arguments], cwd=tmp_path) as process:
            try:
                assert stalled.wait(240)
                second = cli(*arguments)
            finally:
                process.kill()
        assert second.returncode == 2 and "Another batch" in second.stderr
        assert [line["row"] for line in lines()] == [1, 2, 3]
        assert cli(*arguments).returncode == 0
    assert [(line["row"], line["status"]) for line in lines()] == [(n, "completed") for n in range(1, 7)]
    asked = Counter(request.messages[-1]["text"].partition(">")[0] for request in provider.requests)
    assert len(asked) == 12 and [text for text in asked if asked[text] > 1] == ["second <d"]


def test_a_full_disk_loses_no_written_row(write, texts, lines, cli, tmp_path):
    write("echo.yaml", "version: 1\nname: echo\nsteps: {echo: {set: '{{ input }}'}}")
    texts(*map(str, range(50)))
    arguments = ["batch", "echo.yaml", "rows.jsonl", "--out", "out.jsonl", "--no-store"]
    starved = subprocess.run(
        [SURESTEP, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
    )
    assert starved.returncode == 2 and "out.jsonl cannot be written" in starved.stderr
    kept = lines()
    assert 0 < len(kept) < 50
    again = cli(*arguments)
    assert f"{len(kept)} of 50 rows are already done" in again.stderr
    assert [line["structured"]["text"] for line in lines()] == list(map(str, range(50)))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["echo.yaml", "out.jsonl", "rows.jsonl"]


@pytest.mark.parametrize("out", ["out[1].jsonl", "out.xlsx"])
def test_what_a_kill_leaves_of_a_rewrite_is_cleared_away(write, texts, cli, tmp_path, out):
    write("echo.yaml", "steps: {echo: {set: '{{ input }}'}}")
    texts("a", "b")
    arguments = ["batch", "echo.yaml", "rows.jsonl", "--out", out, "--no-store"]
    assert cli(*arguments).returncode == 0
    texts("b", "a")
    dying = "import os, surestep.cli.main as cli; os.replace = lambda *_: os._exit(9); cli.main()"
    assert subprocess.run([sys.executable, "-c", dying, *arguments], cwd=tmp_path).returncode == 9
    assert any(path.is_dir() for path in tmp_path.iterdir())
    assert cli(*arguments).returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["echo.yaml", out, "rows.jsonl"]
