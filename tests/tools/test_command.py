import asyncio
import sys

import pytest

from surestep.adapters.tools.results import MAX_RESULT_BYTES
from surestep.errors import ToolError

ECHO = ["sh", "-c", 'printf "<%s>" "$@"', "sh"]
FAMILY = """
import os, subprocess, time
children = [subprocess.Popen(["sleep", "60"], start_new_session=own) for own in (False, True)]
with open("pids.new", "w") as file:
    print(os.getpid(), *(child.pid for child in children), file=file)
os.rename("pids.new", "pids")
time.sleep(60)
"""


@pytest.mark.parametrize(
    ("output", "expected"), [({"type": "integer"}, 3), ({"type": "string"}, "3"), (None, "3")]
)
def test_counting_words(bench, output, expected):
    tool = bench.tool(command=["wc", "-w"], stdin="{{ args.text }}", **({"output": output} if output else {}))
    assert bench.call(tool, text="one two three") == expected


@pytest.mark.parametrize(
    ("text", "output", "expected"),
    [
        ('\ufeff{"a": 1}\r\n', None, {"a": 1}),
        ('{"a": 1}', {"type": "string"}, '{"a": 1}'),
        ('"a"', {"type": "string"}, '"a"'),
        ('"a"', {"enum": ["a"]}, "a"),
        ("true", {"type": "boolean"}, True),
        ("[NaN]", None, "[NaN]"),
        ("  two\nlines\n", None, "  two\nlines"),
        ("0", {"type": "integer", "minimum": 1}, 0),
        ("", None, ""),
    ],
)
def test_the_output_schema_tells_text_from_json(bench, text, output, expected):
    tool = bench.tool(command=["cat"], stdin="{{ args.text }}", **({"output": output} if output else {}))
    assert bench.call(tool, text=text) == expected


@pytest.mark.parametrize("text", ["a; touch made", "$(touch made) `touch made`", "* 'a b\" \n c", "", "-rf"])
def test_data_is_one_argument(bench, text):
    assert bench.call(bench.tool(command=[*ECHO, "{{ args.text }}"]), text=text) == f"<{text}>"
    assert not (bench.folder / "made").exists()


@pytest.mark.parametrize(
    ("arguments", "text", "expected"),
    [
        (["{{ args.text }}"], "--version", None),
        (["{{ args.text }}-x"], "", None),
        (["--", "{{ args.text }}"], "--version", "<--><--version>"),
        (["--name={{ args.text }}"], "-x", "<--name=-x>"),
        (["{{ args.text }}"], -5, "<-5>"),
        (["{{ '-l' if args.text else '-w' }}"], "yes", "<-l>"),
        (["{{ args.text }}"], "--allowed", "<--allowed>"),
    ],
)
def test_data_cannot_become_an_option(bench, arguments, text, expected):
    schema = {"properties": {"text": {"anyOf": [{"enum": ["--allowed"]}, {}]}}}
    tool = bench.tool(command=["printf", "<%s>", *arguments], input=schema)
    if expected is None:
        assert "as an option" in str(bench.failure(tool, text=text))
    else:
        assert bench.call(tool, text=text) == expected


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ({"command": ["{{ args.program }}"]}, "can't choose the program"),
        ({"command": ["wc"], "env": {"PATH": "{{ args.path }}"}}, "can't choose the program"),
        ({"command": ["bash", "-ec", "echo {{ args.text }}"]}, "would run as code"),
        ({"command": ["sh", "-c", "--", "{{ args.text }}"]}, "would run as code"),
        ({"command": ["env", "A=1", "sh", "-c", "{{ args.text }}"]}, "would run as code"),
        ({"command": ["timeout", "5", "bash", "-co", "pipefail", "{{ args.text }}"]}, "would run as code"),
        ({"command": ["nice", "-n", "1", "env", "{{ args.text }}"]}, "can't choose the program"),
        ({"command": ["env", "PATH={{ args.text }}", "wc"]}, "can't choose the program"),
        ({"command": ["env", "-S", "wc {{ args.text }}"]}, "can't choose the program"),
        ({"command": ["no-such-program"]}, "no program `no-such-program`"),
        ({"command": ["wc -w"]}, "each argument as an item"),
        ({"command": ["./flow0.json"]}, "chmod"),
    ],
)
def test_faults_that_are_known_beforehand(bench, definition, message):
    with pytest.raises(ToolError, match=message):
        bench.toolbox.check(bench.tool(**definition))


@pytest.mark.parametrize(
    ("text", "message"), [("a\0b", "NUL"), ("x" * 3_000_000, "too long")], ids=["nul", "long"]
)
def test_arguments_that_no_program_can_take(bench, text, message):
    assert message in str(bench.failure(bench.tool(command=["echo", "{{ args.text }}"]), text=text))


def test_it_runs_in_the_workflows_folder_with_its_env(bench, write):
    write("note.txt", "beside")
    write("show.sh", '#!/bin/sh\necho "$(cat note.txt) $WHO$(cat)"').chmod(0o755)
    bench.env["NAME"] = "ann"
    assert bench.call(bench.tool(command=["./show.sh"], env={"WHO": "{{ env.NAME }}"})) == "beside ann"


def test_a_script_saved_with_crlf_says_so(bench):
    script = bench.folder / "show.sh"
    script.write_bytes(b"#!/bin/sh\r\necho hi\r\n")
    script.chmod(0o755)
    assert "CRLF" in str(bench.failure(bench.tool(command=["./show.sh"])))


def test_a_failure_has_the_status_and_the_tail_of_stderr(bench):
    message = str(bench.failure(bench.tool(command=["sh", "-c", "seq 100000 >&2; echo broken >&2; exit 4"])))
    assert message.startswith("`sh` exited with status 4: …")
    assert message.endswith("100000\nbroken")
    assert len(message) < 1100


def test_large_input_and_output_do_not_deadlock(bench):
    text = "x" * MAX_RESULT_BYTES
    assert bench.call(bench.tool(command=["cat"], stdin="{{ args.text }}"), text=text) == text
    assert bench.call(bench.tool(command=["true"], stdin="{{ args.text }}"), text=text) == ""


def test_endless_output_is_stopped(bench):
    assert "over the limit" in str(bench.failure(bench.tool(command=["yes"])))


def test_a_timeout_leaves_nothing_behind(bench, has_ended):
    tool = bench.tool(command=["sh", "-c", "trap '' TERM; sleep 60 & echo $$ $! > pids; wait"], timeout=1)
    pids = bench.folder / "pids"
    while not (pids.exists() and pids.read_text()):  # On a busy machine, the time may run out before that.
        assert bench.failure(tool).kind == "timeout"
    assert [has_ended(pid) for pid in pids.read_text().split()] == [True, True]


def test_cancelling_leaves_nothing_behind_even_in_another_session(bench, has_ended):
    tool, pids = bench.tool(command=[sys.executable, "-c", FAMILY]), bench.folder / "pids"

    async def cancel():
        call = asyncio.create_task(bench.toolbox.call(tool, {}, None, None, bench.context))
        while not pids.exists() and not call.done():
            await asyncio.sleep(0.01)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call

    bench.run(cancel())
    assert [has_ended(pid) for pid in pids.read_text().split()] == [True] * 3


def test_a_background_child_cannot_hold_the_result_up(bench, has_ended):
    assert has_ended(int(bench.call(bench.tool(command=["sh", "-c", "sleep 60 & echo $!"], timeout=20))))


def test_a_failure_has_the_end_of_both_streams(bench):
    script = "seq 100000; echo 1 failed; seq 100000 >&2; echo deprecated >&2; exit 1"
    message = str(bench.failure(bench.tool(command=["sh", "-c", script])))
    assert "100000\n1 failed\nStandard error: …" in message and message.endswith("100000\ndeprecated")
    assert len(message) < 2100
    quiet = bench.tool(command=["sh", "-c", r"printf 'caf\351 failed'; exit 1"])
    assert str(bench.failure(quiet)) == "`sh` exited with status 1: caf\ufffd failed"


def test_a_program_gets_only_the_basics_and_its_own_env(bench, monkeypatch):
    basics = {"HOME": "/home/ann", "LC_TIME": "C", "no_proxy": "localhost", "SSL_CERT_DIR": "/certs"}
    for name, value in {**basics, "OPENAI_API_KEY": "s3cret", "TZ": "UTC"}.items():
        monkeypatch.setenv(name, value)
    printed = bench.call(bench.tool(command=["printenv"], env={"OWN": "1", "TZ": "CET"}))
    assert {f"{name}={value}" for name, value in basics.items()} | {"OWN=1", "TZ=CET"} <= set(printed.split())
    assert "s3cret" not in printed
