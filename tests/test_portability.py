"""What must work on every system. This file also runs on Windows, so it starts no program but Python.

On Unix, the engine is denied the modules and functions that Windows lacks. Libraries keep their modules,
since they choose by the system's name.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import surestep
from support.paths import ROOT
from surestep.spec.paths import relative_path

WITHOUT_UNIX = """
import asyncio, builtins, os, sys

def guarded(name, globals=None, *rest, real=builtins.__import__, **keywords):
    importer = (globals or {}).get("__name__", "")
    is_unix_only = name in ("fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty")
    checks_the_platform = sys._getframe(1).f_code.co_name == "free_descriptors"
    if is_unix_only and importer.startswith("surestep") and not checks_the_platform:
        raise ModuleNotFoundError(f"{importer} needs {name}")
    return real(name, globals, *rest, **keywords)

builtins.__import__ = guarded
for name in ("pread", "pwrite", "fchmod", "fchown", "fdatasync", "lockf", "mkfifo"):
    vars(os).pop(name, None)
"""
COMMAND = "from surestep.cli.main import main; main()"
EVERY_MODULE = """
import importlib, pkgutil, surestep
for module in pkgutil.walk_packages(surestep.__path__, "surestep."):
    print(importlib.import_module(module.name).__name__)
"""
SHOUT = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read().upper())"
PARENT = """
import os, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"], start_new_session=True)
with open("pids", "w") as file:
    print(os.getpid(), child.pid, file=file)
while True:
    print("y" * 100_000)
"""
TEXT = "two\r\nlines\n\x1a café"
on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has these")


@pytest.fixture
def python(tmp_path):
    def python(code, *arguments, status=0):
        command = [sys.executable, "-c", WITHOUT_UNIX + code, *arguments]
        done = subprocess.run(command, cwd=tmp_path, input="", capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        return done.stdout

    return python


def write_flow(folder, tool, **later_steps):
    use = {"call": "it", "args": {"text": "{{ input.text }}"}}
    use["routes"] = [{"goto": name} for name in later_steps] or [{"end": {"loud": "{{ output }}"}}]
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    flow = {"version": 1, "name": "t", "input": schema, "tools": {"it": tool}}
    (folder / "flow.json").write_text(json.dumps(flow | {"steps": {"use": use, **later_steps}}))
    return folder / "flow.json"


def shouting():
    return {"command": [sys.executable, "-c", SHOUT], "stdin": "{{ args.text }}"}


def test_every_module_is_imported(python):
    assert "surestep.hosts.sql.locks" in python(EVERY_MODULE).split()


def test_the_examples_are_valid(python):
    python(COMMAND, "validate", "--strict", str(ROOT / "workflows"))


def test_a_stored_run_calls_a_command_waits_and_goes_on(python, tmp_path):
    check = {"ask": "Sure?", "routes": [{"end": {"said": "{{ [steps.use.output, output] }}"}}]}
    write_flow(tmp_path, shouting(), check=check)
    store, given = ("--store", "a b/runs.db", "--quiet"), json.dumps({"text": TEXT})
    python(COMMAND, "run", "flow.json", "--input", given, "--run-id", "one", *store, status=4)
    output = python(COMMAND, "resume", "one", "--answer", '"Yes."', *store)
    assert json.loads(output) == {"said": ["TWO\r\nLINES\n\x1a CAFé", "Yes."]}
    assert list((tmp_path / "a b/runs.db-locks").iterdir()) == []


@pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])
def test_a_batch_mends_a_torn_row_and_rewrites_its_output(python, tmp_path, out):
    write_flow(tmp_path, shouting())

    def batch(*texts):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        python(COMMAND, "batch", "flow.json", "in.jsonl", "--out", out, "--quiet")
        return (tmp_path / out).read_bytes()

    first = batch(TEXT, "middle")
    (tmp_path / out).write_bytes(first[:-5])
    second = batch("start", TEXT, "middle")
    places = [second.index(word) for word in (b"START", b"LINES", b"MIDDLE")]
    assert (places, second.count(b"MIDDLE")) == (sorted(places), first.count(b"MIDDLE"))
    assert b"\r\r" not in second
    assert list(tmp_path.glob(".out*")) == []


def test_a_command_that_is_stopped_takes_its_children_along(tmp_path):
    result = surestep.load(write_flow(tmp_path, {"command": [sys.executable, "-c", PARENT]})).run(
        {"text": ""}
    )
    assert result.status == "failed"
    for pid in map(int, (tmp_path / "pids").read_text().split()):
        try:
            psutil.Process(pid).wait(5)
        except psutil.NoSuchProcess:
            pass
        except psutil.TimeoutExpired:
            assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_data_is_kept_out_of_a_shell_script_under_the_shells_windows_name(tmp_path):
    with pytest.raises(surestep.WorkflowError, match="would run as code"):
        surestep.load(write_flow(tmp_path, {"command": ["Bash.exe", "-c", "echo {{ args.text }}"]}))


@on_windows
def test_a_batch_file_gets_no_argument_that_cmd_would_run(tmp_path):
    (tmp_path / "say.cmd").write_text("@echo %1\n")
    workflow = surestep.load(write_flow(tmp_path, {"command": ["./say.cmd", "{{ args.text }}"]}))
    assert workflow.run({"text": "hello"}).structured == {"loud": "hello"}
    assert "'&' in argument 1" in workflow.run({"text": "salt&pepper"}).error


@on_windows
def test_a_path_on_another_drive_stays_absolute():
    assert Path(relative_path("D:/lib/a.yaml", "C:/flows")) == Path("D:/lib/a.yaml")
    assert relative_path("C:/lib/a.yaml", "C:/flows") == os.path.join("..", "lib", "a.yaml")
