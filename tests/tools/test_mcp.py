import asyncio
import subprocess
import sys

import httpx
import pytest
from jsonschema import validate

from support import mcp_server
from support.http_server import Reply
from surestep.errors import MissingExtraError, ToolError

COMMAND = [sys.executable, mcp_server.__file__]


@pytest.fixture(scope="module")
def url():
    with subprocess.Popen([*COMMAND, "--http"], stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.kill()


@pytest.fixture
def remote(bench, url):
    bench.env.update(NOTES=url, KEY="s3cret")
    source = {"url": "{{ env.NOTES }}", "headers": {"X-Key": "{{ env.KEY }}"}}
    return lambda name, **definition: bench.tool(mcp=source | {"tool": name}, **definition)


@pytest.fixture
def local(bench):
    source = {"command": COMMAND, "env": {"GIVEN": "yes"}}
    return lambda name, **definition: bench.tool(mcp=source | {"tool": name}, **definition)


def test_schemas_come_from_the_listing(bench, remote):
    signature = bench.describe(remote("add"))
    assert (signature.description, signature.input["required"]) == ("Adds two numbers.", ["a", "b"])
    assert signature.output["type"] == "integer"


@pytest.mark.parametrize(
    ("name", "args", "expected"),
    [
        ("add", {"a": 2, "b": 3}, 5),
        ("search", {"query": "tea"}, [{"title": "tea", "stars": 3}]),
        ("judge", {}, {"result": "fine"}),
        ("say", {"text": "42"}, "42"),
        ("say", {"text": '{"a": 1}'}, {"a": 1}),
        ("header", {"name": "x-key"}, "s3cret"),
    ],
)
def test_results_are_unwrapped_and_fit_their_schema(bench, remote, name, args, expected):
    assert bench.call(remote(name), **args) == expected
    validate(expected, bench.describe(remote(name)).output or {})


def test_a_declared_wrapper_is_kept(bench, remote):
    assert bench.call(remote("add", output={"type": "object", "required": ["result"]}), a=1, b=1) == {
        "result": 2
    }


@pytest.mark.parametrize(
    ("name", "args", "message"),
    [
        ("refuse", {"reason": "no such note"}, "no such note"),
        ("serach", {}, "no tool `serach`. Did you mean `search`?"),
        ("picture", {}, "only image content"),
        ("say", {"text": "x", "times": 2_000_000}, "over the limit"),
        ("say", {"text": "x", "times": 9_000_000}, "over the limit"),
    ],
)
def test_a_failed_call_leaves_the_connection_usable(bench, remote, name, args, message):
    failure = bench.failure(remote(name, idempotent=True), **args)
    assert (failure.kind, message in str(failure)) == ("tool", True), failure
    assert bench.call(remote("add"), a=1, b=1) == 2


def test_concurrent_calls_over_http(bench, remote):
    assert bench.call_together(remote("meet"), [{"number": n, "party": 20} for n in range(20)]) == list(
        range(20)
    )


@pytest.mark.parametrize(
    ("reply", "kind", "retry_after"),
    [
        (Reply(status=401), "auth", None),
        (Reply(status=429, headers={"Retry-After": "3"}), "rate_limit", 3),
        (Reply(status=503), "outage", None),
        (Reply(status=None), "outage", None),
        (Reply(status=404), "tool", None),
    ],
)
def test_http_failures_have_their_kinds(bench, server, reply, kind, retry_after):
    server.replies = [reply] * 5
    failure = bench.failure(bench.tool(mcp={"url": server.url + "/mcp?key=s3cret"}))
    assert (failure.kind, failure.retry_after) == (kind, retry_after)
    assert "s3cret" not in str(failure)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(b"{", headers={"Content-Type": "application/json"}),
        Reply(b"data: {\n\n", headers={"Content-Type": "text/event-stream"}),
        Reply(b"Done", headers={"Content-Type": "text/plain"}),
        Reply(status=202),
    ],
    ids=["json", "events", "text", "accepted"],
)
def test_an_unreadable_answer_is_not_taken_for_a_refusal(bench, server, url, reply):
    def pass_on(request):
        if b"tools/call" in request.body:
            return reply
        headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
        answer = httpx.post(url, content=request.body, headers=headers, timeout=60, trust_env=False)
        return Reply(answer.content, answer.status_code, {"Content-Type": answer.headers["Content-Type"]})

    server.replies = [pass_on] * 5
    failure = bench.failure(bench.tool(mcp={"url": server.url, "tool": "add"}), a=1, b=1)
    assert (failure.kind, str(failure).startswith("it ran, but")) == ("outage", True), failure


def test_one_server_serves_a_whole_run_and_ends_with_it(bench, local, has_ended, monkeypatch, capfd):
    monkeypatch.setenv("NOT_GIVEN", "s3cret")
    assert bench.call_together(local("meet"), [{"number": n, "party": 20} for n in range(20)]) == list(
        range(20)
    )
    pid, grandchild = bench.call(local("pid")), bench.call(local("spawn"))
    assert bench.failure(local("hang", timeout=0.1)).kind == "timeout"
    assert [bench.call(local("variable"), name=name) for name in ("GIVEN", "NOT_GIVEN")] == ["yes", "unset"]
    assert bench.call(local("pid")) == pid
    bench.close()
    assert has_ended(pid) and has_ended(grandchild)
    assert capfd.readouterr() == ("", "")


def test_a_server_that_dies_is_started_again(bench, local):
    failure = bench.failure(local("die"))
    assert (failure.kind, str(failure)) == ("outage", "the MCP server exited with status 3: out of ink")
    assert bench.call(local("add"), a=1, b=2) == 3


@pytest.mark.parametrize(
    ("script", "message"),
    [("echo no token >&2; exit 2", "status 2: no token"), ("cat /dev/zero", "over the limit")],
)
def test_a_server_that_does_not_start(bench, script, message):
    with pytest.raises(ToolError, match=message):
        bench.describe(bench.tool(mcp={"command": ["sh", "-c", script]}))


def test_a_server_that_never_answers_times_out_and_is_ended(bench, has_ended):
    tool = bench.tool(mcp={"command": ["sh", "-c", "echo $$ > pid; sleep 60"]}, timeout=0.5)
    pid = bench.folder / "pid"
    assert bench.failure(tool).kind == "timeout"
    while not (pid.exists() and pid.read_text()):  # A busy machine may not have started it yet.
        assert bench.failure(tool).kind == "timeout"
    bench.close()
    assert has_ended(int(pid.read_text()))

    async def other_tasks():
        await asyncio.sleep(0)
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert bench.run(other_tasks()) == set()


def test_a_missing_extra_is_named(bench, local, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(MissingExtraError, match="`mcp` extra"):
        bench.toolbox.check(local("add"))
